import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise

import pytest
from warplab.errors import BadInput, DeviceFault
from warplab.measure.child import Child, claim_device
from warplab.measure.lock import device_lock
from warplab.workload.textfile import read_text


def test_results_and_errors_come_back(tmp_path):
    assert Child(os.getpid, time_limit_s=60).run() != os.getpid()
    with pytest.raises(BadInput, match="No such file"):
        Child(read_text, tmp_path / "missing", time_limit_s=60).run()


def test_a_crash_and_a_hang_become_faults():
    with pytest.raises(DeviceFault, match=r"crashed \(Aborted"):
        Child(os.abort, time_limit_s=60).run()
    with pytest.raises(DeviceFault, match="time limit of 1 s"):
        Child(time.sleep, 600, time_limit_s=1).run()


def test_a_bad_address_is_not_put_down_to_the_kernel_alone():
    with pytest.raises(DeviceFault, match=r"signal 11.*out of bounds.*driver's compiler"):
        Child(signal.raise_signal, signal.SIGSEGV, time_limit_s=60).run()


def test_children_on_one_device_take_turns():
    program = "from warplab.measure.child import *; claim_device('one'); t = time.time(); time.sleep(0.5)"
    times = f"(lambda names: exec({program!r}, names) or (names['t'], __import__('time').time()))({{}})"
    children = [Child(eval, times, time_limit_s=60) for _ in range(3)]
    with ThreadPoolExecutor(3) as pool:
        spans = sorted(pool.map(Child.run, children))
    assert all(earlier[1] <= later[0] for earlier, later in pairwise(spans))
    for (since, until), (start, end) in zip(sorted(child.device_held for child in children), spans, strict=True):
        assert since <= start < end <= until


def test_those_who_time_nothing_share_the_device_but_never_with_one_who_does():
    def claimer(shared):
        child = Child(partial(claim_device, "common", shared=shared), time_limit_s=60)
        (thread := threading.Thread(target=child.run)).start()
        return child, thread

    with device_lock("common", shared=True):
        (timer, timing), (compiler, compiling) = claimer(False), claimer(True)
        compiling.join(60)
        timing.join(1)
        assert compiler.device_held and not timer.device_held
    timing.join()
    with device_lock("common"):
        compiler, compiling = claimer(True)
        compiling.join(3)
        assert not compiler.device_held
    compiling.join()
    assert timer.device_held and compiler.device_held


def test_waiting_for_the_device_does_not_count_against_the_limit():
    child, limit = Child(claim_device, "busy", time_limit_s=5), 5
    thread = threading.Thread(target=child.run)
    with device_lock("busy"):
        thread.start()
        thread.join(limit + 2)
        assert child.device_held is None
    thread.join()
    assert child.device_held is not None
