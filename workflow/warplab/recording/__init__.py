"""Records a launch of a running CuPy or PyOpenCL program as a workload."""
