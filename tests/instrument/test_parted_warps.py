"""Parts of one warp may be in a probe at once, and the hardware may join them wherever some threads skip code."""

import re
from dataclasses import replace

import numpy as np
import pytest
from support import array, load_cuda, scalar, task_for, write_workload
from warplab.experiments.runner import run_task
from warplab.experiments.trace.modes import DESIGNS
from warplab.experiments.trace.options import TraceOptions
from warplab.instrument.filters import Filters

# `pow` has many special cases and a call, so its threads part and meet all the time. The barrier then shows a lost one.
_POWERS = """extern "C" __global__ void k(const int *in, double *out, int n, int trips) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    double sum = 0;
    if (i < n)
        for (int trip = 0; trip < trips; trip++) {
            int value = in[i * trips + trip];
            sum += pow(value - 3.0, 2.0) + pow(value - 6.0, 2.0);
        }
    __syncthreads();
    if (i < n) out[i] = sum;
}"""
_THREADS, _TRIPS = 32500, 69
_WAITS = re.compile(r"\b(?:vote|match|shfl|redux)\S*\.sync\S* [^;]*%(?:group|mask);")


def _powers(folder):
    args = [array("in", "int32", _THREADS, _TRIPS, fill="random", range=[0, 8]), array("out", "float64", _THREADS)]
    args += [scalar("n", "int32", _THREADS), scalar("trips", "int32", _TRIPS)]
    return write_workload(folder, _POWERS, "cuda", grid=[64], block=[512], args=args)


@pytest.mark.parametrize(("mode", "design"), [("timed", "staged"), ("sequence", "staged"), ("counts", "every_block")])
def test_no_probe_waits_for_an_active_mask_that_it_read_before_an_atomic(tmp_path, mode, design):
    device, _, launch = load_cuda(_powers(tmp_path))
    built = []
    device.build = device.code_size = lambda kernel: None
    device.build_ahead = lambda plan: built.extend(own.kernel.code for lane in plan for own in lane)
    DESIGNS[mode][design]((launch,), device, Filters())
    probes = [re.split(r"\b(?:atom|red)\.global", text) for text in built[-1].split("activemask")[1:]]
    assert any(_WAITS.search(before) for before, *after in probes if after)
    assert [wait for _, *after in probes for wait in _WAITS.findall("".join(after))] == []


def test_every_design_ends_where_threads_keep_parting_before_a_barrier(info, tmp_path):
    if info.api != "cuda":
        pytest.skip("it is about CUDA's `pow`")
    task = task_for(info, _powers(tmp_path), trace=TraceOptions(modes=("all",)), save=tmp_path / "saved.npz")
    record, failure = run_task("trace", "k", replace(task, settings=replace(task.settings, time_limit_s=60)))
    assert failure is None and {row["status"] for row in record.tables["trace_modes"]} == {"ok"}
    with np.load(task.save) as saved:
        np.testing.assert_allclose(saved["out"], ((saved["in"] - 3) ** 2 + (saved["in"] - 6) ** 2).sum(axis=1))
