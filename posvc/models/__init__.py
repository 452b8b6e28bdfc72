"""The model families, each whole in its folder, and the interface that they share."""
