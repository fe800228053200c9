"""Two kernel editors behind one interface: CUDA is edited as PTX, OpenCL C as source."""
