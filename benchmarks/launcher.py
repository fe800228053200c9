"""Times whole programs through the launcher, with other workloads, lengths and waits than the workflow's.

python benchmarks/launcher.py DEVICE WORKLOAD.yaml [--launches N] [--wait-every N]
"""

import argparse
import sys
from pathlib import Path

import pandas as pd
from warplab.backends.discovery import list_devices, select_device
from warplab.experiments.specialize.program import measure
from warplab.experiments.task import Subject, Task
from warplab.measure.lock import device_lock
from warplab.measure.settings import default_preset, default_settings

MAX_ADDED_US = 3

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("device")
parser.add_argument("workload", type=Path)
parser.add_argument("--launches", type=int, default=10_000)
parser.add_argument("--wait-every", type=int, default=100)
given = parser.parse_args()

info = select_device(given.device, list_devices())
preset = default_preset(info)
task = Task(info, preset, default_settings(info, preset), (Subject(given.workload),))
with device_lock(info.lock_key):
    rows = pd.DataFrame(measure(task, given.launches, given.wait_every).tables["specialize_program"])
always, adaptive = (rows[rows["mode"] == mode].set_index("launches") for mode in ("always", "adaptive"))
table = rows.pivot_table("time_ms", "launches", "mode", sort=False)
table = table.join(adaptive.filter(["speedup", "specialized_launches", "possible_saving_ms", "meets_target"]))
print(table.round(3).to_string())
low, added_us, high = always.iloc[0][["added_host_us_low", "added_host_us", "added_host_us_high"]]
print(f"compiling took {always['compile_ms'].iloc[0]:.0f} ms, and {adaptive['compile_ms'].iloc[0]:.0f} ms adaptively")
print(f"a warm launch adds {added_us:.2f} us of host time ({low:.2f} to {high:.2f})")
sys.exit(int(added_us > MAX_ADDED_US or not all(adaptive.get("meets_target", []))))
