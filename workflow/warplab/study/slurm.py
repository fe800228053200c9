"""What a device's jobs ask of Slurm, and a job that reports which devices that brings."""

import json
import os
import subprocess
import sys
from typing import Any

from warplab.errors import BadInput
from warplab.study.config import DeviceFile

# The name of each resource in snakemake-executor-plugin-slurm, and the option that it stands for.
_OPTIONS = {
    "slurm_partition": "--partition",
    "slurm_account": "--account",
    "qos": "--qos",
    "constraint": "--constraint",
    "cpus_per_task": "--cpus-per-task",
    "mem_mb": "--mem",
}
_SURVEY_MINUTES = 5
_ANSWER_MARK = '{"devices":'


def job_resources(file: DeviceFile) -> dict[str, int | str]:
    section = file.slurm
    assert section is not None
    has_gpu = file.match.lower() != "cpu" or section.gpu_model is not None
    is_exclusive = file.match.lower() == "cpu" if section.exclusive is None else section.exclusive
    resources = {
        "slurm_partition": section.partition,
        "slurm_account": section.account,
        "qos": section.qos,
        "constraint": section.constraint,
        "cpus_per_task": section.cpus,
        "mem_mb": section.memory_bytes >> 20,
        "runtime": section.minutes,
        "gpu": 1 if has_gpu else None,
        "gpu_model": section.gpu_model,
        "slurm_extra": "--exclusive" if is_exclusive else None,
    }
    return {name: value for name, value in resources.items() if value is not None}


def survey_command(file: DeviceFile) -> list[str]:
    resources = job_resources(file)
    options = [f"{option}={resources[name]}" for name, option in _OPTIONS.items() if name in resources]
    if "gpu" in resources:
        options.append(f"--gpus={resources['gpu_model']}:1" if "gpu_model" in resources else "--gpus=1")
    if "slurm_extra" in resources:
        options.append(str(resources["slurm_extra"]))
    job = ["--job-name=warplab-devices", "--ntasks=1", f"--time={_SURVEY_MINUTES}", "--export=ALL"]
    return ["srun", *job, *options, sys.executable, "-P", "-m", "warplab.cli.main", "devices", "--json"]


def survey(file: DeviceFile) -> list[dict[str, Any]]:
    """Waits in the queue. What srun says meanwhile goes to standard error."""
    # Inside another job, srun would look at that job's node.
    kept = {name: value for name, value in os.environ.items() if not name.startswith("SLURM_") or "_CONF" in name}
    try:
        result = subprocess.run(
            survey_command(file), env=kept, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, check=False
        )
    except OSError as error:
        raise BadInput(f"cannot run srun ({error.strerror}); is this a login node of the cluster?") from None
    # A site's prolog may print too.
    answers = [line for line in result.stdout.decode(errors="replace").splitlines() if line.startswith(_ANSWER_MARK)]
    if not answers:
        raise BadInput(f"a job that lists the devices failed with exit status {result.returncode}; see srun's message")
    return json.loads(answers[0])["devices"]
