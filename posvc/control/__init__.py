"""Captions in the syntax that is asked for, and the measure of how well a model obeys."""
