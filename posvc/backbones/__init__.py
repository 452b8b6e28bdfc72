"""Networks that turn a clip's frames into a sequence of vectors and a spatial map."""
