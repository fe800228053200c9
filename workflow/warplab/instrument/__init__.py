"""Probes that observe a kernel from the inside."""
