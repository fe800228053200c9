"""The parts of the suite, each of which is one job. Planning reads this, so it imports nothing heavy."""

from typing import NamedTuple


class Part(NamedTuple):
    # Within this package; its function `measure` takes a Rig and then `args`.
    module: str
    # In kernels/micro, without the headers that they include.
    files: tuple[str, ...]
    args: tuple[str, ...] = ()
    # Where a failure of the whole job is a row.
    table: str = "micro_model"


_CACHE_FILES = ("chase.cl", "stream.cl", "contend.cl")
PARTS = {
    "latency": Part("caches", _CACHE_FILES, ("global",), "micro_latency"),
    "readonly": Part("caches", _CACHE_FILES, ("readonly",)),
    "texture": Part("caches", _CACHE_FILES, ("texture",)),
    "constant": Part("caches", _CACHE_FILES, ("constant",)),
    "instruction_caches": Part("instruction_caches", ("instruction_cache.cl",)),
    "partitions": Part("partitions", ("chase.cl", "partitions.cl")),
    "tlb": Part("tlb", ("chase.cl",)),
    "shared_memory": Part("shared_memory", ("shared.cl",)),
    "occupancy": Part("occupancy", ("occupancy.cl",)),
    "instructions": Part("instructions", ("instructions.cl", "operations.yaml"), table="micro_instructions"),
    "hopper": Part("hopper", ("wgmma.cl", "cluster.cu")),
    "atomics": Part("atomics", ("atomics.cl",)),
    "divergence": Part("divergence", ("divergence.cl",)),
    "barriers": Part("barriers", ("barriers.cl",)),
    "overheads": Part("overheads", ("overheads.cl",)),
}
# A job for each workload in the folder of this name.
BANDWIDTH = "bandwidth"
