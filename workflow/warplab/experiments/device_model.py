"""What a compute unit holds and how fast the device is: as `micro` measured it, or else as the architecture says."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from warplab.backends.base import DeviceInfo
from warplab.results.records import Record

# Resident threads and blocks by compute capability, from NVIDIA's programming guide; the others have 2,048 and 32.
_SMALLER_UNITS = {75: (1024, 16), 86: (1536, 16), 87: (1536, 16), 89: (1536, 24), 120: (1536, 32), 121: (1536, 32)}
_SCHEDULERS = 4
_RESERVED_SHARED_BYTES = 1024
# From compute capability 9.0 on, a unit has this many barriers for each block that it can hold.
_BARRIERS_PER_BLOCK = 2
_LIMITS = {"resident threads": "threads", "resident blocks": "blocks", "shared memory": "shared_bytes"}
_LIMITS |= {"registers": "registers"}
# The operation whose measured rate stands for each pipe.
_PIPE_OPERATIONS = {"logic.b32": "integer", "rsqrt.approx": "special", "fma.f64": "double", "shuffle": "memory"}
# Of a thread: with more a compute unit cannot be full, and with fewer the assembler builds no kernel.
FULL_UNIT_REGISTERS, FEWEST_REGISTERS = 32, 24


@dataclass(frozen=True)
class DeviceModel:
    """The limits are those of one compute unit."""

    info: DeviceInfo
    threads: int
    blocks: int
    shared_bytes: int
    registers: int = 65536
    dram_gb_s: float | None = None
    clock_mhz: float | None = None
    # Threads' instructions that a unit starts in a cycle.
    rates: Mapping[str, float] = field(default_factory=dict)

    @classmethod
    def of(cls, info: DeviceInfo, records: Iterable[Record] = ()) -> "DeviceModel":
        """`records` are of this device."""
        threads, blocks = _SMALLER_UNITS.get(info.capability, (2048, 32))
        # OpenCL reports only the 48 KiB that one work-group may have.
        shared_bytes = max(info.local_bytes, 64 << 10 if info.runs_ptx else 0) + _RESERVED_SHARED_BYTES
        model = cls(info, threads, blocks, shared_bytes)
        for tables in (record.tables for record in records if record.experiment == "micro"):
            for row in (row for rows in tables.values() for row in rows if row.get("status") == "ok"):
                if row.get("component") == "SM" and row["quantity"] in _LIMITS:
                    model = replace(model, **{_LIMITS[row["quantity"]]: int(row["value"])})  # type: ignore[arg-type]
                elif (row.get("component"), row.get("quantity")) == ("clock", "frequency"):
                    model = replace(model, clock_mhz=row["value"])
                elif row.get("operation") in _PIPE_OPERATIONS and row.get("results_per_cycle"):
                    rate = {_PIPE_OPERATIONS[row["operation"]]: row["results_per_cycle"]}
                    model = replace(model, rates={**model.rates, **rate, "all": _SCHEDULERS * 32})
                elif "bandwidth_gb_s" in row:
                    model = replace(model, dram_gb_s=max(model.dram_gb_s or 0, row["bandwidth_gb_s"]))
        return model

    @property
    def warp(self) -> int:
        return 32 if self.info.runs_ptx else 1

    @property
    def can_move_registers(self) -> bool:
        """Between the warps of a block, with `setmaxnreg`."""
        return self.info.capability in (90, 100, 103, 120, 121)

    def resident_blocks(self, threads: int, registers: int | None, shared_bytes: int = 0, barriers: int = 1) -> int:
        """0 where such a block cannot be launched."""
        if threads > self.info.max_block_threads or shared_bytes > self.info.local_bytes:
            return 0
        if self.info.kind == "CPU":
            return 1
        return min(self.block_limits(threads, registers, shared_bytes, barriers).values())

    def block_limits(self, threads: int, registers: int | None, shared_bytes: int, barriers: int = 1) -> dict[str, int]:
        """The blocks that each resource of a GPU's unit leaves room for."""
        warps = -(-threads // 32)
        limits = {"threads": self.threads // 32 // warps, "blocks": self.blocks}
        limits["shared memory"] = self.shared_bytes // (shared_bytes + _RESERVED_SHARED_BYTES)
        if registers:
            limits["registers"] = self.registers // _SCHEDULERS // (in_eights(registers) * 32) * _SCHEDULERS // warps
        if self.info.capability >= 90:
            limits["barriers"] = self.blocks * _BARRIERS_PER_BLOCK // barriers
        return limits

    def most_registers(self, threads: int) -> int:
        """That a thread may have, with this many resident."""
        return min(self.registers // _SCHEDULERS // (-(-threads // (32 * _SCHEDULERS)) * 32) // 8 * 8, 248)


def in_eights(registers: int) -> int:
    """As the hardware hands them out."""
    return -(-registers // 8) * 8
