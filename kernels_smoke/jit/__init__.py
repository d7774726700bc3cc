"""`jit-build --git`: builds the JIT modules that a change reaches, at its head and where need be its base."""
