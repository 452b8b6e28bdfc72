"""A trained model at work: captions, control over their syntax, and traces."""
