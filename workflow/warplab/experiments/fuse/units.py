"""The jobs of `micro` that fusion reads the device's model from. Planning reads this, so it imports nothing."""

MICRO_UNITS = ("occupancy", "overheads", "instructions", "read", "copy", "write")
