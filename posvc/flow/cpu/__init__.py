"""Our TV-L1 for the CPU, compiled by Numba."""
