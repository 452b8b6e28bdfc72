# Stills of 4,395 clips of MSR-VTT, split 3,151 / 244 / 1,000 as the official split has them.
# Expects the videos, and MSR-VTT's own annotations, in data/msrvtt-half/videos and annotations.
dataset: msrvtt-half
datasets:
  msrvtt-half: &sample
    format: msrvtt
    videos: data/msrvtt-half/videos
    captions: data/msrvtt-half/annotations
    only_present: true
    preset: modern
    shards: 4
    keep: features
    steps: {sequence: 1, map: 1} # of a clip's two or four stills, since SigLIP is slow on a CPU
    text: {tagger: {type: textblob}, min_count: 4, max_words: 16}
    training: # shorter than the preset's, for time too
      gfn: {xe: {max_epochs: 4, warm_up: 0.4}}
      transformer: {pos: {max_epochs: 1}, xe: {max_epochs: 4}}
    experiments: [gfn, gfn-rl, retrieval, transformer, transformer-rl]
    tables: []
  msrvtt-half-control: # A model obeys the tags that it was taught, so these must read context.
    <<: *sample
    text: {tagger: {type: spacy}, min_count: 4, max_words: 16}
    judge: {type: spacy}
    splits: [val]
    experiments: []
    tables: [transformer-control]

table_definitions:
  transformer-control:
    title: Control over syntax
    kind: control
    rows: {transformer: {label: Transformer}}
