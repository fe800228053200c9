"""Parses, edits and prints PTX."""
