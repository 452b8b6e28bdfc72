# VGG-19 features of 1,550 clips of MSVD, split 940 / 76 / 534, for caption quality.
# There are no videos and only these features, so they fill every stream.
# Expects captions.csv and features.h5 in data/msvd-vgg19.
dataset: msvd-vgg19,msvd-vgg19-light
datasets:
  msvd-vgg19-light: &light
    format: table
    captions: data/msvd-vgg19/captions.csv
    preset: light
    streams: {content: vgg19, motion: vgg19, i3d: vgg19, c3d: vgg19, map_2d: vgg19, map_3d: vgg19}
    grid: 1
    shards: 1
    seeds: 3
    text: {tagger: {type: textblob}, min_count: 3, max_words: 16}
    training: # as in modern, since 76 clips choose an epoch by chance
      gfn: &averaged {xe: {average_last: 0.3}}
      asgn: *averaged
  msvd-vgg19:
    <<: *light
    preset: modern
    experiments: [gfn, gfn-rl]
    tables: []
  msvd-vgg19-control: # with a tagger that reads context; select it with --config dataset=...
    <<: *light
    seeds: 1
    text: {tagger: {type: spacy}, min_count: 3, max_words: 16}
    judge: {type: spacy}
    training: {gfn: {xe: {max_epochs: 4, warm_up: 0.4, average_last: 0.3}}}
    splits: [val]
    tables: [obeying]

backbones:
  vgg19: {type: features, path: data/msvd-vgg19/features.h5}

table_definitions:
  obeying:
    title: Control over syntax
    kind: control
    rows: {gfn-control: {label: GFN trained to obey}, transformer: {label: Transformer}}

experiment_definitions: # two trials on msvd-vgg19-light
  gfn-sorted: {like: gfn, training: {xe: {batches: sorted}}}
  asgn-eq5: {like: asgn, architecture: {sentinel: activations}}
