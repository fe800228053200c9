"""Microbenchmark, specialize, fuse and trace CUDA and OpenCL kernels."""
