"""Draws conclusions about a device from measured curves. Nothing here needs the device."""
