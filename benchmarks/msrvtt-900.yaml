# 900 clips of MSR-VTT at 3 fps, split 650 / 100 / 150, for caption quality and control.
# Flow means little at that rate, so both streams are image backbones.
# Expects data/msrvtt-900, and spaCy's en_core_web_sm (installed, or set `model` to its folder).
dataset: msrvtt-900
datasets:
  msrvtt-900:
    format: msrvtt
    videos: data/msrvtt-900/videos
    captions: data/msrvtt-900/videodatainfo.json
    preset: light
    streams: {content: dinov2_small, motion: resnet18, map_2d: dinov2_small, map_3d: resnet18}
    text: {tagger: &spacy {type: spacy}, min_count: 3}
    judge: *spacy

experiment_definitions:
  gfn-ungrouped: {like: gfn, training: {xe: {captions_per_video: 1}}}

table_definitions:
  ablations:
    title: The main ablations of both papers
    kind: scores
    metrics: [Bleu_4, METEOR, ROUGE_L, CIDEr]
    rows:
      encdec-f: {label: EncDec+F}
      encdec-cg: {label: EncDec+CG, against: encdec-f}
      gfn: {label: GFN, against: encdec-cg}
      gfn-rl: {label: GFN RL, against: gfn}
      gfn-control: {label: GFN trained to obey, against: gfn}
      asgn-plain: {label: ASGN}
      asgn-l: {label: ASGN+L, against: asgn-plain}
      asgn-la: {label: ASGN+LA, against: asgn-l}
      asgn: {label: ASGN+LNA, against: asgn-la}
      asgn-rl: {label: ASGN+LNA RL, against: asgn}
