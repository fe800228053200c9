import math
import os
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
import warplab
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT
from warplab.launcher import background, candidate, dormant
from warplab.launcher.trial import agree

STEP = "KERNEL k(GLOBAL int *out, int step, int scale) { out[GLOBAL_ID(0)] += step * scale; }"
SETTLED = ("specialized", "generic")
PATIENCE_S = 60


@pytest.fixture
def free(monkeypatch):
    """Every variant has been earned at once."""
    for name in ("_MIN_KERNEL_S", "_EARNED_S", "_COMPILE_S"):
        monkeypatch.setattr(candidate, name, -1)
    monkeypatch.setattr(background, "_TRIAL_SHARE", 1e6)


def launch_until_settled(host, kernel):
    """On an array of its own, with a step that changes. Each launch must count exactly once."""
    out, step, deadline = host.upload(np.zeros(64, np.int32)), 0, time.monotonic() + PATIENCE_S
    settled = 0
    while settled < 20 and time.monotonic() < deadline:
        step += 1
        host.launch(kernel, 2, 32, out, np.int32(step), np.int32(3))
        # Asking would wake the launcher.
        is_awake = not isinstance(kernel, dormant.Dormant)
        settled += is_awake and kernel.explain()[-1]["speedup"] is not None and kernel.explain()[-1]["state"] in SETTLED
        time.sleep(0.005)
    assert host.read(out, np.int32).tolist() == [3 * step * (step + 1) // 2] * 64
    return step


def test_threads_share_one_variant_and_only_a_faster_one_is_kept(host, free, monkeypatch):
    monkeypatch.setattr(background, "_MIN_SPEEDUP", 0)
    kernel = warplab.specialize(host.build(STEP))
    with ThreadPoolExecutor(4) as pool:
        launches = sum(pool.map(lambda _: launch_until_settled(host, kernel), range(4)))
    entry = kernel.explain()[-1]
    assert entry["state"] == "specialized", entry["reason"]
    assert (entry["values"], entry["unbound"]) == ({"scale": 3}, {"step": "it took 5 values"})
    # The generic kernel ran while the compiler did.
    assert 4 * 19 <= entry["specialized_launches"] < launches - 20

    monkeypatch.setattr(background, "_MIN_SPEEDUP", math.inf)
    kernel = warplab.specialize(host.build(STEP), unbound=["step"])
    launch_until_settled(host, kernel)
    (entry,) = kernel.explain()
    assert (entry["state"], entry["specialized_launches"], entry["from_cache"]) == ("generic", 0, True)
    assert "not faster" in entry["reason"]


def test_timed_launches_and_trials_keep_their_place_in_the_order(host, free, monkeypatch):
    monkeypatch.setattr(background, "_MIN_SPEEDUP", 0)
    code = """KERNEL k(GLOBAL unsigned *out, unsigned step, int rounds) {
        unsigned x = *out;
        for (int i = 0; i < rounds; i++) x = x * 5 + 1;
        *out = x + step;
    }"""
    plain, rounds = host.build(code), 20_000
    kernel, out = warplab.specialize(plain, unbound=["step"]), host.upload(np.ones(1, np.uint32))
    power, expected, step, deadline = pow(5, rounds, 2**34), 1, 0, time.monotonic() + PATIENCE_S
    while (step == 0 or kernel.explain()[0]["specialized_launches"] < 10) and time.monotonic() < deadline:
        # Nothing waits within a batch, and no two launches can swap or overlap unnoticed.
        for own in [plain, kernel] * 50:
            step += 1
            host.launch(own, 1, 1, out, np.uint32(step), np.int32(rounds))
            expected = (expected * power + (power - 1) // 4 + step) % 2**32
        assert host.read(out, np.uint32)[0] == expected
    assert kernel.explain()[0]["state"] == "specialized" and kernel._candidates[0]._kernel_s() > 1e-6


def test_kinds_of_launch_are_told_apart_by_bits_and_are_bounded(host, cache):
    plain = host.build("KERNEL k(GLOBAL float *out, float x) { *out = x; }")
    out = host.upload(np.zeros(1, np.float32))
    awkward = st.sampled_from([0, 2**31, 0x7FC00000, 0x7FC00001, 0xFFC00000, 0x3F800000, 1])

    @given(st.lists(awkward | st.integers(0, 2**32 - 1), max_size=12))
    def check(patterns):
        kernel = warplab.specialize(plain, bind=[1])
        for bits in patterns:
            host.launch(kernel, 1, 1, out, np.uint32(bits).view(np.float32))
        assert [entry["launches"] for entry in kernel.explain()] == list(map(patterns.count, dict.fromkeys(patterns)))

    check()
    kernel = warplab.specialize(plain, bind=[1])
    for value in range(100):
        host.launch(kernel, 1, 1, out, np.float32(value))
    assert [entry["launches"] for entry in kernel.explain()] == [1] * 64 + [36]
    assert host.read(out, np.float32)[0] == 99 and not cache.exists()


def test_outputs_agree_within_rounding_only():
    def check(actual, expected, floats=("float32", 1e-5)):
        return agree(*(np.array(values, np.float32).view(np.uint8) for values in (actual, expected)), floats)

    assert check([1.000001, np.nan, np.inf], [1, -np.nan, np.inf])
    assert not check([1.000001], [1], None)
    assert not any(check([5, a], [5, b]) for a, b in [(1.001, 1), (np.nan, 1), (1, np.nan), (1, np.inf), (1e-30, 0)])


def example(info):
    code = re.search(r"```python\n(.*?)```", (ROOT / "docs/launcher.md").read_text(), re.DOTALL)[1]
    device = f"__import__('warplab.backends.opencl_devices', fromlist='_').opencl_devices()[{info.index}]"
    return code.replace("cl.create_some_context(interactive=False)", f"cl.Context([{device}])")


def test_the_example_in_the_manual(cpu):
    result = subprocess.run([sys.executable, "-c", example(cpu)], capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    assert "'unbound': {'step': 'listed in `unbound`'}" in result.stdout and "'values': {'taps': 7}" in result.stdout


def test_a_short_program_loads_little_and_one_that_ends_early_leaves_nothing(cpu, tmp_path):
    setup = example(cpu).partition("for step")[0].replace("__import__", "importlib.import_module")
    setup = setup.replace(", fromlist='_'", "").replace(', unbound=["step"]', "")
    program = f"""import importlib, sys, time, psutil
{setup}
def launch():
    smooth(queue, (4096,), (64,), source, target, np.int32(7), np.int32(0)).wait()
launch()
print(sorted(name for name in sys.modules if name.startswith(("warplab.launcher.", "warplab.rewrite", "pydantic"))))
from warplab.launcher import candidate
candidate._MIN_KERNEL_S = candidate._EARNED_S = candidate._COMPILE_S = -1
while not (compilers := [p.pid for p in psutil.Process().children() if "warplab.launcher.serve" in p.cmdline()]):
    launch()
time.sleep(0.3)
print(compilers[0])"""
    (tmp_path / "scratch").mkdir()
    environment = os.environ | {"TMPDIR": str(tmp_path / "scratch")}
    command = [sys.executable, "-c", program]
    result = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=PATIENCE_S, check=False)
    assert (result.returncode, result.stderr) == (0, "")
    modules, pid = result.stdout.splitlines()
    assert modules == "['warplab.launcher.dormant']"

    def is_running():
        try:
            return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    deadline = time.monotonic() + 10
    while is_running() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not is_running() and not list((tmp_path / "scratch").iterdir())


@given(st.floats(2e-4, 1))
def test_a_trial_and_the_calls_of_a_waiting_program_stay_within_two_percent(kernel_s):
    assert background.trial_share(kernel_s, always_waits=True) + 2e-6 / kernel_s == pytest.approx(0.02)
    assert background.trial_share(kernel_s, always_waits=False) == 0.02
    assert background.trial_share(kernel_s / 1e4, always_waits=True) == 0.01
