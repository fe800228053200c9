"""A workload file becomes a validated launch with its argument arrays."""
