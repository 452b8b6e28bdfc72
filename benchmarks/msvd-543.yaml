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
    text: {tagger: {type: spacy}}
    tables: [recipe]
    training: # An epoch has 0.24 of MSVD's steps, and so has the time between validations.
      gfn: {pos: {validate_every: 12}, xe: &scaled {validate_every: 240}, scst: *scaled}
      sa-lstm: {xe: *scaled}

backbones:
  i3d_rgb: {weights: data/msvd-543/i3d_rgb_kinetics.safetensors}

table_definitions:
  recipe:
    title: The papers' recipe on 543 clips of MSVD
    kind: scores
    metrics: [Bleu_4, METEOR, ROUGE_L, CIDEr]
    rows:
      sa-lstm: {label: SA-LSTM}
      gfn: {label: GFN, against: sa-lstm}
      gfn-rl: {label: GFN RL, against: gfn}
      asgn: {label: ASGN+LNA, against: sa-lstm}
