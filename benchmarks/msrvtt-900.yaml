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
