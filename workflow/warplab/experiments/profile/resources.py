"""What a block of the kernel holds, and how many such blocks fit on a compute unit."""

from warplab.backends.base import Device, Launch
from warplab.experiments.device_model import DeviceModel
from warplab.instrument.probes import WARP_THREADS, warps_per_block
from warplab.results.records import Row
from warplab.rewrite.ptx.operations import private_array_bytes
from warplab.rewrite.ptx.program import Program


def resource_columns(launch: Launch, device: Device, model: DeviceModel) -> Row:
    """Empty where the machine code cannot be read."""
    size = device.code_size(device.as_ptx(launch.kernel)) if device.info.runs_ptx else None
    if size is None:
        return {}
    geometry, shared_bytes = launch.geometry, size.static_shared_bytes + launch.local_bytes
    limits = model.block_limits(geometry.block_threads, size.registers, shared_bytes)
    # The kernel has been launched, so one block fits.
    resident = max(min(limits.values()), 1)
    occupancy = resident * warps_per_block(geometry) * WARP_THREADS / model.threads
    limiting = [name for name, blocks in limits.items() if blocks <= resident]
    return {
        "registers": size.registers,
        "stack_bytes": size.stack_bytes,
        "spill_bytes": max(size.stack_bytes - private_array_bytes(Program(device.as_ptx(launch.kernel))), 0),
        "shared_bytes": shared_bytes,
        "resident_blocks": resident,
        "occupancy": occupancy,
        "occupancy_limit": "threads" if occupancy == 1 else " and ".join(limiting),
        "waves": geometry.blocks / (resident * device.info.compute_units),
    }
