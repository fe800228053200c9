"""Counts what a kernel does: its operations, its accesses, and how its warps make them."""
