import threading
import time

from warplab.measure.child import Child, claim_device
from warplab.measure.lock import device_lock
from warplab.measure.progress import showing_progress


def test_a_wait_for_the_device_is_told_and_nothing_after_the_work(capsys):
    shown, worker = "", threading.Thread(target=Child(claim_device, "busy", time_limit_s=60).run)
    with showing_progress(0.01):
        with device_lock("busy"):
            worker.start()
            while "waiting for the device" not in shown and worker.is_alive():
                time.sleep(0.01)
                shown += capsys.readouterr().err
        worker.join()
    assert "waiting for the device" in shown
    capsys.readouterr()
    time.sleep(0.05)
    assert capsys.readouterr().err == ""
