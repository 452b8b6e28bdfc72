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
    steps: {sequence: 4, map: 4}
    text: {tagger: &spacy {type: spacy}, min_count: 3}
    judge: *spacy
    # For a CPU: one frame, smaller than usual, and 6 of each clip's 20 captions.
    vlm: {frames: 1}
    training:
      vlm: {xe: {epoch_share: 0.3, agreement: 1, batch_size: 18, captions_per_video: 6}}

backbones:
  smolvlm2: {size: 384}

experiment_definitions:
  gfn-ungrouped: {like: gfn, training: {xe: {captions_per_video: 1}}}

table_definitions:
  families:
    title: Trained from nothing, and pretrained
    kind: scores
    metrics: [Bleu_4, METEOR, ROUGE_L, CIDEr]
    rows:
      sa-lstm: {label: SA-LSTM}
      asgn: {label: ASGN+LNA, against: sa-lstm}
      gfn: {label: GFN, against: sa-lstm}
      gfn-rl: {label: GFN RL, against: gfn}
      vlm-zero-shot: {label: SmolVLM2 zero-shot, against: gfn-rl}
      vlm: {label: SmolVLM2 fine-tuned, against: gfn-rl}
  vlm-control:
    title: Control over a pretrained model's syntax
    kind: control
    rows: {vlm: {label: SmolVLM2 fine-tuned}}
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
