"""CUDA and OpenCL behind one interface. No other package imports CuPy or PyOpenCL."""
