"""Trained models: their folders, and what they say about a dataset."""
