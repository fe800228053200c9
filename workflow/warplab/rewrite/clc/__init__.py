"""Preprocesses, parses and edits OpenCL C."""
