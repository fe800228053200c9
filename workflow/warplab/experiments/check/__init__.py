"""Finds faults in kernels, and measures how well and at what cost."""
