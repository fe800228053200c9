"""Specializes the kernels of a running CuPy or PyOpenCL program.

Python work on any thread holds up the program's launches, so each part is loaded only once a kernel has earned it:
first `dormant`; then `wrapper`, `keys` and `candidate`; then `background` and `trial`. `serve`, `compiler`, `variants`
and `cache` run in a process of their own.
"""
