"""The jobs of `micro` that a profile reads. Planning reads this, so it imports nothing."""

MICRO_UNITS = ("instructions", "read", "copy", "write", "latency", "shared_memory", "occupancy", "hopper")
