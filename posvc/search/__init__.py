"""Greedy, sampled and beam decoding of any model or ensemble, over one step interface."""
