"""The GPU kernels, in Triton. They need the extra `gpu`."""
