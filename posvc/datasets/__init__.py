"""Datasets, read into one form: clips with their captions."""
