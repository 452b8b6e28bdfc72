"""What is said before a run: the doctor, the budget and cautions."""
