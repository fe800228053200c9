"""The figures of the microbenchmarks."""

from warplab.figures.micro.cores import micro_cores, micro_partitions, micro_scaling
from warplab.figures.micro.hierarchy import micro_model
from warplab.figures.micro.instructions import micro_instructions
from warplab.figures.micro.memory import micro_bandwidth, micro_latency, micro_paths, micro_strides

__all__ = [
    "micro_bandwidth",
    "micro_cores",
    "micro_instructions",
    "micro_latency",
    "micro_model",
    "micro_partitions",
    "micro_paths",
    "micro_scaling",
    "micro_strides",
]
