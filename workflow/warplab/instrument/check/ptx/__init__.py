"""Checks in PTX."""
