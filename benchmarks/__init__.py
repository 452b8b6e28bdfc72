"""Speed and size, each measured beside what a user would otherwise run."""
