from types import SimpleNamespace

import pytest
from support import fake_info
from warplab.backends.base import Timing
from warplab.measure import conditions
from warplab.measure.conditions import Watch
from warplab.measure.settings import Settings
from warplab.measure.timing import Timer


@pytest.mark.parametrize(
    ("listed", "own", "shared"),
    [(1, 1, False), (2, 1, True), (0, 1, None), (0, 0, False), (1, 0, True), (None, 0, None)],
)
def test_a_gpu_is_shared_if_it_has_more_processes_than_ours(monkeypatch, listed, own, shared):
    monkeypatch.setattr(conditions, "GpuSensors", lambda _: SimpleNamespace(process_count=lambda: listed))
    assert Watch(fake_info(uuid="any"), own).finish().shared_device is shared


@pytest.mark.parametrize(
    ("is_late", "warns"), [(lambda plan, n: n % 20 == 0, False), (lambda plan, n: plan == 3, True)]
)
def test_only_a_plan_that_is_mostly_late_has_the_hosts_latency_in_its_median(is_late, warns):
    timer, taken = Timer(SimpleNamespace(info=fake_info(uuid=None)), None, None, Settings(0, 60, 10, 10, 0)), []

    def take(plan, *_):
        taken.append(plan)
        return Timing(100, not is_late(plan, len(taken)), [])

    timer._take = take
    assert timer.sample({str(plan): plan for plan in range(30)}, None, None, False).waited_for_host is warns
