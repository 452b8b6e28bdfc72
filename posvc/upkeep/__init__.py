"""Looking after stored results: what there is, what is damaged or spare, and older names."""
