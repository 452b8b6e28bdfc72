"""Words, part-of-speech tags and the vocabulary."""
