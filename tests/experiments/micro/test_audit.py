"""The compiled CUDA of every part, with no GPU."""

import contextlib
import importlib
import re

import pytest
from micro_support import MICRO, rig_for, spoilt
from support import CudaCompilerOnly, fake_info
from warplab.backends.cuda_compiler import assemble
from warplab.backends.cuda_disassembly import CLOCK_MARK
from warplab.backends.cuda_frontends import find_tool
from warplab.errors import Refusal
from warplab.experiments.micro import hopper
from warplab.experiments.micro.audit import Claim, timed_loops
from warplab.experiments.micro.operations import Operation, read_operations
from warplab.experiments.micro.parts import PARTS
from warplab.experiments.micro.rig import Rig
from warplab.experiments.micro.routes import Route
from warplab.experiments.task import Task


class NeedsTheDevice(Exception):
    pass


@pytest.fixture(autouse=True)
def compiler_only(monkeypatch):
    class Device(CudaCompilerOnly):
        builds_on_host = True

        def build(self, kernel):
            assemble(kernel, self.info.architecture)

        def compiled_ptx(self, kernel):
            return kernel.code

        def __getattr__(self, name):
            raise NeedsTheDevice

    monkeypatch.setattr(Task, "open_device", lambda task: Device(task.device.architecture))
    monkeypatch.setattr(Rig, "buffers", property(lambda rig: rig.device.allocate))


def verdicts(rig):
    return {(row["form"], row["status"]) for row in rig.report.tables["micro_code"]}


PASSED = {("PTX", "ok"), ("SASS", "ok" if find_tool("nvdisasm") else "skipped")}


@pytest.mark.parametrize("name", sorted(PARTS.keys() - {"instructions", "occupancy"}))
def test_the_timed_loops_hold_what_they_claim(name):
    rig, part = rig_for(fake_info()), PARTS[name]
    with contextlib.suppress(NeedsTheDevice):
        importlib.import_module(f"warplab.experiments.micro.{part.module}").measure(rig, *part.args)
    assert verdicts(rig) == PASSED and not rig.report.tables.get("micro_model")


@pytest.mark.parametrize("architecture", ["sm_75", "sm_120"])
@pytest.mark.parametrize("path", ["global", "texture", "constant"])
def test_so_do_the_streams_and_the_duels_on_other_gpus(architecture, path):
    rig = rig_for(fake_info(architecture=architecture))
    route = Route(rig, path, 1 << 15)
    route.build("stream.cl", "stream", [route.claim("stream", 8)], {"WORDS_PER_TURN": 8, "STREAM_THREADS": 256})
    route.build("contend.cl", "contend", [route.claim("contend", 8)])
    assert verdicts(rig) == PASSED


def test_so_do_the_loads_from_another_block():
    rig = rig_for(fake_info())
    hopper._build_cluster(rig)
    assert verdicts(rig) == PASSED


def build_operation(rig, operation):
    claim = Claim(operation.name, "chains_1", re.escape(operation.opcode), operation.sass, operation.unroll)
    return rig.build("instructions.cl", "chains_1", operation.defines(in_ptx=True), [claim])


def test_every_operation_of_the_table_survives_the_compiler():
    rig = rig_for(fake_info())
    for _, operation in read_operations(MICRO):
        if operation.ptx:
            build_operation(rig, operation.model_copy(update={"unroll": 8}))
    assert verdicts(rig) == PASSED


def test_a_loop_with_too_few_loads_is_refused(tmp_path):
    rig = rig_for(fake_info(), spoilt(tmp_path, "chase.cl", "i < LOADS_PER_TURN", "i < LOADS_PER_TURN / 2"))
    route = Route(rig, "global", 1 << 15)
    with pytest.raises(Refusal, match="PTX has 16 of 32 ld"):
        route.build("chase.cl", "chase", [route.claim("chase", 32)], {"LOADS_PER_TURN": 32})


def test_a_chain_that_only_the_assembler_folds_is_refused():
    if not find_tool("nvdisasm"):
        pytest.skip("needs nvdisasm")
    with pytest.raises(Refusal, match="SASS has 1 of 256 IABS"):
        build_operation(rig_for(fake_info()), Operation(name="abs", type="int32", ptx="abs.s32 $a, $a;", sass="IABS"))


def test_only_loops_between_the_clock_reads_count():
    clock = ("CS2R" + CLOCK_MARK, None)

    def loop(label, opcode):
        return [label, (opcode, None), ("BRA", label)]

    lines = [
        *loop("before", "LDG"),
        "outer",
        clock,
        *loop("timed", "FFMA"),
        clock,
        ("BRA", "outer"),
        *loop("after", "STG"),
    ]
    assert list(timed_loops(lines)) == [["FFMA", "BRA"]]
