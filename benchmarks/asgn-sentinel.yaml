# Trials of ASGN's sentinel: short runs on one small stream, on validation.
# Expects data/msrvtt-900, and spaCy's en_core_web_sm (installed, or set `model` to its folder).
dataset: asgn-sentinel
experiments: trial*
datasets:
  asgn-sentinel:
    format: msrvtt
    videos: data/msrvtt-900/videos
    captions: data/msrvtt-900/videodatainfo.json
    preset: light
    seeds: 3
    splits: [val]
    steps: {map: 4}
    text: {tagger: {type: spacy}, min_count: 3}
    asgn: {sentinel: activations, shortcuts: false} # as in the paper
    training:
      asgn:
        xe:
          {batch_size: 64, captions_per_video: 4, max_epochs: 2, validate_every: 1000000,
           warm_up: 0, batches: sorted, epoch_captions: null, agreement: 0}

experiment_definitions:
  trial: {like: asgn, streams: [map_2d]}
  trial-no-norm: {like: trial, architecture: {module_norm: none}}
  trial-tags: {like: trial, architecture: {sentinel: tags}}
  trial-tag-sentinel: {like: asgn-tag-sentinel, streams: [map_2d]}
  trial-unscaled: {like: trial, architecture: {stream_scaling: none}}
