"""Seeded random kernels in both languages, with what each must compute worked out in Python."""
