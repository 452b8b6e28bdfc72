"""Answers to the rules' questions: which shards, which settings, which code. Imports no torch."""
