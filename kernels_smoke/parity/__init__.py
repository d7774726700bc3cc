"""`transform-parity` and `gemm-parity`: kernels against references in torch."""
