"""The device's model, and the jobs of `micro` that fusion reads it from."""

from warplab.experiments.device_model import DeviceModel, in_eights

__all__ = ["MICRO_UNITS", "DeviceModel", "in_eights"]

MICRO_UNITS = ("occupancy", "overheads", "instructions", "read", "copy", "write")
