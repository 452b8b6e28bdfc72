"""One training loop, and the POS, XE and SCST objectives."""
