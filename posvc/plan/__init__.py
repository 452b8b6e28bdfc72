"""From settings to jobs: their files, and the keys that decide what reruns. Imports no torch."""
