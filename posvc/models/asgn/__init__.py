"""The Adaptive Semantic Guidance Network (Xiao et al., 2019)."""
