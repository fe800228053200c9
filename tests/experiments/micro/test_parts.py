"""The parts on real devices. What is asserted of a GPU is in NVIDIA's programming guide, and is no speed."""

import numpy as np
import pytest
from micro_support import MICRO, model_of, rig_for, spoilt, tables_of_part
from support import fake_info
from warplab.backends.opencl import OpenCLDevice
from warplab.errors import DeviceFault, WrongResult
from warplab.experiments.micro import patterns
from warplab.experiments.micro.chase import Chase
from warplab.experiments.micro.parts import PARTS
from warplab.experiments.micro.routes import CONSTANT_BYTES, Route
from warplab.experiments.micro.stream import bandwidth

SHORT = {"latency_min_bytes": 1280, "latency_max_bytes": 5120, "latency_points_per_octave": 1}


def on_nvidia(info):
    if not info.runs_ptx:
        pytest.skip("needs an NVIDIA GPU")


def test_the_sweep_covers_its_range_with_one_row_for_each_size(info):
    rows = tables_of_part(info, "latency", **SHORT, latency_stride_bytes=128)["micro_latency"]
    sizes = [row["working_set_bytes"] for row in rows]
    assert sizes == sorted({*sizes, 1280, 2560, 5120}) and (sizes[0], sizes[-1]) == (1280, 5120)
    assert all(0 < row["latency_ns_low"] <= row["latency_ns"] <= row["latency_ns_high"] for row in rows)
    assert all(("latency_cycles" in row) == info.runs_ptx for row in rows)


def test_a_sweep_of_one_size_keeps_its_row_and_resolves_nothing(cpu):
    sizes = dict.fromkeys(("latency_min_bytes", "latency_max_bytes"), 8 * 185_364)
    tables = tables_of_part(cpu, "latency", **sizes, latency_stride_bytes=8)
    assert [(row["working_set_bytes"], row["status"]) for row in tables["micro_latency"]] == [(8 * 185_364, "ok")]
    assert {row["status"] for row in tables["micro_model"]} == {"not resolved"}


@pytest.mark.parametrize("path", ["global", "texture", "constant"])
def test_every_path_follows_its_chain_and_notices_skipped_loads(info, path, tmp_path):
    def chase(folder):
        rig = rig_for(info, folder)
        return Chase(Route(rig, path, CONSTANT_BYTES)).latency(patterns.shuffled(64 * 251, 64, rig.rng))

    assert len(chase(MICRO).samples) == 7
    with pytest.raises(WrongResult, match="did not end at the node"):
        chase(spoilt(tmp_path, "chase.cl", "taken + warm + steps", "taken + warm + steps + 1"))


@pytest.mark.parametrize("path", ["global", "texture", "constant"])
def test_a_stream_that_reads_other_words_is_wrong(info, path, tmp_path):
    def stream(folder):
        route = Route(rig_for(info, folder), path, CONSTANT_BYTES if path == "constant" else 1 << 17)
        route.allocate()
        return bandwidth(route, 2048 if path == "constant" else 1 << 16)

    assert stream(MICRO).count % 128 == 0
    with pytest.raises(WrongResult, match="not the host's"):
        stream(spoilt(tmp_path, "stream.cl", "chunk + 1 == chunks ? 0 : chunk + 1", "chunk + 1 == chunks ? 0 : chunk"))


@pytest.mark.parametrize(
    ("part", "file", "old", "new", "reason"),
    [
        ("shared_memory", "shared.cl", "(i + hop) % CELLS", "(i + hop + 1) % CELLS", "did not end at the cell"),
        ("shared_memory", "shared.cl", "i * 7}", "i * 8}", "not the host's"),
        ("atomics", "atomics.cl", "atomic_add(counter, one);", "atomic_add(counter, one & i);", "were lost"),
    ],
)
def test_a_wrong_result_is_a_row_with_no_value(cpu, tmp_path, part, file, old, new, reason):
    wrong = [row for row in model_of(cpu, part, spoilt(tmp_path, file, old, new)).values() if row["status"] == "wrong"]
    assert wrong and all(reason in row["reason"] and "value" not in row for row in wrong)


def test_a_barrier_holds_while_a_thread_spins_and_the_spin_ends(info):
    model = model_of(info, "barriers")
    assert model["barrier", "while a thread spins"]["finding"].startswith("holds")
    split = model["barrier", "in both arms, within a warp"]
    assert split.get("finding", split["status"]) == (
        "waits until the others reach theirs" if info.runs_ptx else "skipped"
    )


def test_the_spin_would_see_a_barrier_that_does_not_hold(cpu, tmp_path):
    folder = spoilt(tmp_path, "barriers.cl", "    if (THREAD == THREADS - 1) {\n", "    flag = 1;\n    {\n")
    assert model_of(cpu, "barriers", folder)["barrier", "while a thread spins"]["finding"] == "lets others pass"


def test_transfers_come_back_whole_and_launches_are_timed(info):
    model = model_of(info, "overheads", bandwidth_bytes=1 << 16)
    statuses = {key: row["status"] for key, row in model.items()}
    clock = {statuses.pop(("clock", quantity)) for quantity in ("read", "frequency")}
    assert clock == {"ok" if info.runs_ptx else "skipped"} and list(statuses.values()) == ["ok"] * 12


@pytest.mark.parametrize(
    "part", ["readonly", "texture", "constant", "instruction_caches", "partitions", "occupancy", "hopper", "divergence"]
)
def test_what_a_cpu_cannot_do_is_a_row_that_says_why(part):
    rows = model_of(fake_info(api="opencl", kind="CPU", architecture=None, warp_size=None), part).values()
    assert rows and all(
        row["status"] == "skipped" and row["reason"].startswith(("a CPU", "needs", "OpenCL", "cuBLAS")) for row in rows
    )


@pytest.mark.parametrize("portable", [0, 1])
def test_nvidias_documented_shapes_are_found_with_and_without_ptx(info, portable):
    on_nvidia(info)
    if portable and info.api == "cuda":
        pytest.skip("only OpenCL has a portable form")
    shared, warp = (model_of(info, part, portable=portable) for part in ("shared_memory", "divergence"))
    found = [shared["shared memory", "banks"], shared["shared memory", "bank width"], warp["warp", "width"]]
    assert [row["value"] for row in found] == [32, 4, 32]


def test_hoppers_products_and_remote_loads_match_the_host(info):
    if info.architecture != "sm_90":
        pytest.skip("needs a Hopper GPU")
    model = model_of(info, "hopper")
    assert model["wgmma.f16", "throughput"]["status"] == "ok"
    assert model["distributed shared memory", "bandwidth"]["status"] == ("ok" if info.api == "cuda" else "skipped")


def test_hoppers_instruction_l2_is_shared_within_each_gpc(info):
    """NVIDIA's H100 whitepaper: up to 8 GPCs, of up to 9 pairs of SMs."""
    if info.architecture != "sm_90":
        pytest.skip("needs a Hopper GPU")
    model = model_of(info, "instruction_caches")
    sizes = [int(size) for size in model["instruction L2", "SMs by group"]["finding"].split(", ")]
    assert sum(sizes) == info.compute_units and len(sizes) <= 8
    assert all(size % 2 == 0 and size <= 18 for size in sizes)


def test_a_sweep_of_spans_keeps_the_number_of_lines(cpu):
    tables = tables_of_part(cpu, "tlb", tlb_max_bytes=1 << 20)
    spans = np.array([row["x"] for row in tables["micro_curves"] if row["curve"] == "TLB latency"])
    assert spans.max() <= 1 << 20 and not (spans % spans.min()).any()
    assert tables["micro_model"][0]["quantity"] == "reach"


def test_the_spans_shrink_to_the_memory_that_is_free(cpu, monkeypatch):
    allocate = OpenCLDevice.allocate

    def scarce(device, nbytes, offsets=()):
        if nbytes > 1 << 20:
            raise DeviceFault("out of memory")
        return allocate(device, nbytes, offsets)

    monkeypatch.setattr(OpenCLDevice, "allocate", scarce)
    points = tables_of_part(cpu, "tlb", tlb_max_bytes=3 << 20)["micro_curves"]
    assert 1 << 19 <= max(row["x"] for row in points if row["curve"] == "TLB latency") <= 3 << 18


def test_every_kernel_file_belongs_to_a_part():
    files = {path.name for path in MICRO.iterdir() if path.is_file() and path.suffix != ".h"}
    assert files == {file for part in PARTS.values() for file in part.files}
