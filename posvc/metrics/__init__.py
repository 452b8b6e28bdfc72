"""pycocoevalcap for what is reported, and a fast CIDEr-D for rewards and validation."""
