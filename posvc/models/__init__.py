"""The two captioning models and the parts that they share."""
