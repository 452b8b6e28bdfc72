"""A model's folder, which is read and written here alone.

layout.py names its files. recipe.py, history.py and manifest.py hold its records, and bundled.py
its backbones; none of these needs torch. trained.py saves and loads the network, and export.py
copies the whole. A stranger's folder goes through checks.py and consent.py, and the planner meets
one in finished.py.
"""
