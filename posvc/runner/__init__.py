"""Running one planned job in its own process."""
