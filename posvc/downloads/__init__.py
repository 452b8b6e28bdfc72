"""Files from the hub and from plain links, verified and kept."""
