"""Runs a `warplab` command, and prints the peak memory of its processes together. It takes the command's arguments."""

import subprocess
import sys
import time
from contextlib import suppress

import psutil

process = psutil.Popen([sys.executable, "-m", "warplab.cli.main", *sys.argv[1:]], stdout=subprocess.DEVNULL)
peak_bytes = 0
while process.poll() is None:
    with suppress(psutil.NoSuchProcess):
        peak_bytes = max(peak_bytes, sum(own.memory_info().rss for own in [process, *process.children()]))
    time.sleep(0.01)
print(f"exit status {process.returncode}, peak {peak_bytes / 2**30:.2f} GiB")
