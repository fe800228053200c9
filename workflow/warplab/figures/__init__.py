"""Figures and the closing summary. They read tables, and never a device."""
