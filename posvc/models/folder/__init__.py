"""A model's folder, which is read and written here alone."""
