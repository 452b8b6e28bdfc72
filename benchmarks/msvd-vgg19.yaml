# VGG-19 features of 1,550 clips of MSVD, split 940 / 76 / 534, for caption quality.
# There are no videos and only these features, so they fill every stream.
# Expects captions.csv and features.h5 in data/msvd-vgg19, and spaCy's en_core_web_sm (installed,
# or set `model` to its folder).
dataset: msvd-vgg19
datasets:
  msvd-vgg19-light: &light
    format: table
    captions: data/msvd-vgg19/captions.csv
    preset: light
    streams: {content: vgg19, motion: vgg19, i3d: vgg19, c3d: vgg19, map_2d: vgg19, map_3d: vgg19}
    grid: 1
    shards: 1
    seeds: 3
  msvd-vgg19:
    <<: *light
    preset: modern
    text: {tagger: {type: spacy}}
    experiments: [gfn, gfn-rl]
    tables: []

backbones:
  vgg19: {type: features, path: data/msvd-vgg19/features.h5}

presets:
  modern: # free of the papers' choices. It is not built in, since it has not beaten light
    shards: 16
    streams: {content: siglip, motion: siglip, i3d: siglip, c3d: siglip, map_2d: siglip, map_3d: siglip}
    steps: {sequence: 8, map: 8}
    grid: 2
    frames: {fps: 25, short_side: 256, still_short_side: 256}
    flow: {backend: auto, median: false, fps: 5, short_side: 96}
    text: {tagger: {type: stanza}, min_count: 4, max_words: 16}
    gfn:
      type: gfn
      embedding_size: 192
      hidden_size: 192
      pos_hidden_size: 48
      attention_size: 48
      dropout: 0.3
      feature_dropout: 0.3
      alignment: resample
      fusion: cross_gating
      guidance: predicted
      shortcuts: true
    asgn:
      type: asgn
      module_width: 32
      module_bottleneck: 16
      hidden_size: 192
      attention_size: 48
      dropout: 0.3
      feature_dropout: 0.3
      guider: true
      attention: pos
      supervision: [NOUN, VERB]
    sa-lstm:
      type: sa-lstm
      embedding_size: 192
      hidden_size: 192
      attention_size: 48
      dropout: 0.3
      feature_dropout: 0.3
    training:
      gfn:
        pos: &modern_pos
          optimizer: adam
          learning_rate: 1.0e-2
          decay: linear
          batch_size: 128
          captions_per_video: 8
          batches: random
          max_epochs: 1
          patience: 1 # has no effect with average_last
          average_last: 0.1
        xe: &modern_xe
          <<: *modern_pos
          learning_rate: 6.0e-3
          warm_up: 0.2
          weight_decay: 0.05
          batch_size: 256
          max_epochs: 4
          validation_beam: 5
        scst: &modern_scst
          <<: *modern_xe
          learning_rate: 1.0e-3
          warm_up: 0.1
          baseline: samples
          temperature: 0.6
          feature_dropout: 0.4
          batch_size: 200
          captions_per_video: 5
          max_epochs: 1
          validate_every: 50
      asgn:
        pos: {<<: *modern_pos, learning_rate: 4.0e-3}
        xe: {<<: *modern_xe, learning_rate: 4.0e-3, batch_size: 128}
        scst: *modern_scst
      sa-lstm: {xe: {<<: *modern_xe, learning_rate: 4.0e-3, batch_size: 128}, scst: *modern_scst}
