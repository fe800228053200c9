"""Times `snakemake -n` on studies of growing size, with devices of PoCL that pose as GPUs.

With --measured each study is planned again, with a result and Snakemake's record of it for every timed job.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from dataclasses import asdict
from itertools import cycle
from pathlib import Path

from warplab.results.records import read_record
from warplab.study.plan import plan_study

ROOT = Path(__file__).resolve().parents[1]


def pose_as_gpus(count: int) -> None:
    os.environ["POCL_DEVICES"] = " ".join(["pthread"] * count)
    os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(map(str, range(count)))
    os.environ["PYTHONPATH"] = f"{ROOT / 'tests/mock_gpus'}:{ROOT / 'workflow'}"


def make_study(folder: Path, workloads: int) -> None:
    """The bundled workloads, copied under new names until there are enough. None is in kernels/pairs.yaml."""
    for part in ("profiles", "workflow/rules", "kernels/micro", "kernels/faults"):
        shutil.copytree(ROOT / part, folder / part)
    for part in ("Snakefile", "workflow/Snakefile", "environment.yml", "kernels/pairs.yaml"):
        shutil.copy(ROOT / part, folder / part)
    for number, source in zip(range(workloads), cycle(sorted((ROOT / "kernels/workloads").iterdir()))):
        shutil.copytree(source, folder / "kernels/workloads" / f"{source.name}_{number}")


def stand_in_for_results(folder: Path) -> None:
    """Planning reads only a result's device, so a recorded one with that replaced will do."""
    recorded = asdict(read_record(ROOT / "results/published/h100-cuda/raw/specialize/conv2d.json"))
    with chdir(folder):
        study = plan_study({})
        for (label, _), paths in study.raw.items():
            recorded["provenance"]["device"] = asdict(study.devices[label].info)
            text = json.dumps({"format_version": 1, **recorded}, separators=(",", ":"))
            paths[0].parent.mkdir(parents=True)
            for path in paths:
                path.write_text(text)
    snakemake(
        folder, "--touch", "--forceall", "--omit-from", *(f"{name}_tables" for name in study.presented.experiments)
    )


def snakemake(folder: Path, *options: str) -> tuple[int, float, float, float]:
    """The timed jobs that it lists; its seconds of CPU, with its children's, and of wall time; its peak in MiB."""
    started = time.monotonic()
    with tempfile.TemporaryFile("w+") as log:
        command = [sys.executable, "-m", "snakemake", "--cores", "16", *options]
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        log.seek(0)
        text = log.read()
    if status:
        sys.exit(text[-3000:])
    jobs = re.search(r"^measure +(\d+)", text, re.MULTILINE)
    cpu_s = usage.ru_utime + usage.ru_stime
    return int(jobs[1]) if jobs else 0, cpu_s, time.monotonic() - started, usage.ru_maxrss / 1024


def report(workloads: int, state: str, folder: Path) -> None:
    jobs, cpu_s, wall_s, peak_mib = snakemake(folder, "--dry-run")
    print(f"{workloads:9} {state:>9} {jobs:11} {cpu_s:6.1f} {wall_s:6.1f} {peak_mib:8.0f}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", type=int, default=[50, 100, 200, 400, 800])
    parser.add_argument("--devices", type=int, default=4)
    parser.add_argument("--measured", action="store_true", help="also with every result there; 0.1 s a job to prepare")
    given = parser.parse_args()
    pose_as_gpus(given.devices)
    print("workloads     state jobs to run  cpu_s wall_s peak_MiB")
    for count in given.workloads:
        with tempfile.TemporaryDirectory() as scratch:
            make_study(Path(scratch), count)
            report(count, "fresh", Path(scratch))
            if given.measured:
                stand_in_for_results(Path(scratch))
                report(count, "measured", Path(scratch))
