"""Typed settings. Their defaults live in config.yaml."""
