# 90 clips of MSVD, from AVI through TV-L1 to scores. Too few to judge captions by.
# Expects data/msvd/videos and data/msvd/annotations.
dataset: msvd-90
datasets:
  msvd-90:
    format: msvd
    videos: data/msvd/videos
    captions: data/msvd/annotations
    only_present: true
    preset: light
