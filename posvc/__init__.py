"""POS-guided video captioning, from raw video to paper tables."""
