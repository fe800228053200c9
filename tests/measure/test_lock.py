"""The order in which waiting jobs get a device."""

import itertools
import threading
from types import SimpleNamespace

import pytest
from warplab.measure import lock


class Waiter:
    """Asks for the device once for each `step`, by a clock of its own."""

    def __init__(self, shared):
        self.shared, self.now, self.has_device = shared, 0.0, False
        self._go, self._paused = threading.Semaphore(0), threading.Semaphore(0)
        self.thread = threading.Thread(target=self._run, daemon=True)

    def _run(self):
        with lock.device_lock("ordered", shared=self.shared):
            self.has_device = True
            self.pause()
        self.has_device = False
        self._paused.release()

    def pause(self):
        self._paused.release()
        self._go.acquire()

    def step(self, seconds=0.0):
        """Whether it has the device then. A step more gives it back."""
        self.now += seconds
        self._go.release() if self.thread.ident else self.thread.start()
        assert self._paused.acquire(timeout=60)
        return self.has_device


@pytest.fixture
def waiter(monkeypatch, tmp_path):
    waiters = {}

    def make(shared=False):
        made = Waiter(shared)
        return waiters.setdefault(made.thread, made)

    def own():
        return waiters[threading.current_thread()]

    monkeypatch.setenv("WARPLAB_LOCK_DIR", str(tmp_path))
    monkeypatch.setattr(lock, "time", SimpleNamespace(monotonic=lambda: own().now, sleep=lambda _: own().pause()))
    return make


@pytest.mark.parametrize(("early_shares", "late_shares"), list(itertools.product((False, True), repeat=2)))
def test_a_job_that_has_waited_long_goes_before_a_newcomer(waiter, early_shares, late_shares):
    holder, early, late = waiter(), waiter(early_shares), waiter(late_shares)
    assert holder.step() and not early.step() and not early.step(60)
    holder.step()
    assert not late.step()
    assert early.step()
    early.step()
    assert late.step()
    late.step()


def test_a_job_that_has_just_begun_to_wait_holds_nobody_back(waiter):
    holder, early, late = waiter(), waiter(), waiter()
    assert holder.step() and not early.step() and not early.step(1)
    holder.step()
    assert late.step()
    late.step()
    assert early.step()
    early.step()


def test_an_overdue_job_that_is_suspended_does_not_block_the_device_for_good(waiter):
    holder, suspended, late = waiter(), waiter(), waiter()
    assert holder.step() and not suspended.step() and not suspended.step(60)
    holder.step()
    assert not late.step() and late.step(60)
    late.step()
    assert suspended.step()
    suspended.step()
