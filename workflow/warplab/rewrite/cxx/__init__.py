"""Tells the CUDA compiler's front end about a launch, by editing the kernel's definition as tokens."""
