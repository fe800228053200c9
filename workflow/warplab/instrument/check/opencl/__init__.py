"""Makes a kernel of OpenCL C check itself, by writing each of its functions anew."""
