"""Specializes the kernels of a running CuPy or PyOpenCL program.

Python work on any thread holds up the program's launches. So `wrapper`, `keys` and `candidate`, which every program
loads, import next to nothing; `background` and `trial` are loaded once a kernel has earned them; and `compiler` and
`cache` run in a process of their own.
"""
