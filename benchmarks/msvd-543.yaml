# The paper preset on 543 clips of MSVD, split 288 / 60 / 195, from AVI to a table.
# Expects data/msvd-543 with videos/, annotations/ and i3d_rgb_kinetics.safetensors, spaCy's
# en_core_web_sm, and the table that `python -m benchmarks.msvd_543_table data/msvd-543` writes.
dataset: msvd-543
datasets:
  msvd-543:
    format: table
    videos: data/msvd-543/videos
    captions: data/msvd-543/captions.csv
    preset: paper
    shards: 8
    streams: {motion: i3d_rgb, map_2d: resnet50, map_3d: i3d_rgb} # GFN's row IR+I3D
    # To fit a CPU, a quarter of the preset's frames: it has 25 fps, 30 vectors and a map of 16.
    frames: {fps: 6}
    steps: {sequence: 8, map: 4}
    text: {tagger: {type: spacy}}
    tables: [recipe]
    training: # An epoch has 0.24 of MSVD's steps, and so has the time between validations.
      sa-lstm: {xe: {validate_every: 240}}
      gfn: # max_epochs is cut to fit a CPU
        pos: {validate_every: 12}
        xe: {validate_every: 240, max_epochs: 12}
        scst: {validate_every: 240, max_epochs: 1}

backbones:
  i3d_rgb: {weights: data/msvd-543/i3d_rgb_kinetics.safetensors}

table_definitions:
  recipe:
    title: The papers' recipe on 543 clips of MSVD
    kind: scores
    metrics: [Bleu_4, METEOR, ROUGE_L, CIDEr]
    published_on: msvd # GFN's Table 2 (IR+M), and ASGN's Tables 1 and 2
    rows:
      sa-lstm: {label: SA-LSTM, published: {msvd: [52.3, 34.1, 69.8, 80.3]}}
      gfn: {label: GFN, against: sa-lstm, published: {msvd: [52.5, 34.1, 71.3, 88.7]}}
      gfn-rl: {label: GFN RL, against: gfn, published: {msvd: [53.9, 34.9, 72.1, 91.0]}}
      asgn: {label: ASGN+LNA, against: sa-lstm, published: {msvd: [51.8, 33.3, 70.0, 77.6]}}
