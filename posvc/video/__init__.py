"""Decoding videos and choosing their frames by time."""
