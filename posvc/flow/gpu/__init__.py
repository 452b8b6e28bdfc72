"""Our batched TV-L1 for the GPU, in Triton."""
