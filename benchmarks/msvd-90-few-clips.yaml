# The recipe for a few dozen clips, on 53 training, 6 validation and 31 test clips of MSVD.
# Expects data/msvd/videos and data/msvd/annotations.
dataset: msvd-90
tables: few-clips
datasets:
  msvd-90:
    format: msvd
    videos: data/msvd/videos
    captions: data/msvd/annotations
    only_present: true
    preset: light
    splits: [test]
