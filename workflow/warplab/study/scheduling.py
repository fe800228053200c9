"""What a timed job takes of this machine or of the cluster, as Snakemake's threads and resources."""

from collections.abc import Iterable

from warplab.study.devices import ConfiguredDevice
from warplab.study.job import Job
from warplab.study.slurm import job_resources

# A GPU's jobs make their inputs and compile side by side, and take turns on the device. This many keep it busy.
_JOBS_PER_GPU = 8
# While any of these compiles, its GPU times nothing. So the more of them that compile at once, the better.
_COMPILING_JOBS_PER_GPU = 16
_WHOLE_QUEUE = 100


class Scheduling:
    def __init__(self, devices: Iterable[ConfiguredDevice]) -> None:
        self._devices = {device.label: device for device in devices}
        local = (device.info for device in self._devices.values() if not device.on_cluster)
        keys = dict.fromkeys(info.lock_key for info in local if info.kind == "GPU")
        self._queues = {key: f"gpu{number}_queue" for number, key in enumerate(keys)}

    @property
    def limits(self) -> dict[str, int]:
        """Each GPU gets its share of the cores. Otherwise jobs that wait for one would leave the others idle."""
        return dict.fromkeys(self._queues.values(), _WHOLE_QUEUE) if len(self._queues) > 1 else {}

    def threads(self, cores: int, label: str, job: Job) -> int:
        """A job that times the CPU or the host takes every core: nothing else keeps other jobs away from it."""
        device = self._devices[label]
        if device.on_cluster:
            return 1
        if device.info.kind != "GPU" or job.times_the_host:
            return cores
        at_once = _COMPILING_JOBS_PER_GPU if job.compiles_long_on_the_device else _JOBS_PER_GPU
        return max(1, cores // (at_once * len(self._queues)))

    @staticmethod
    def priority(job: Job) -> int:
        """A job that takes every core would wait until all others have ended, with its GPU idle meanwhile. Those that
        compile on the device come next, so that they do it together."""
        return 2 if job.times_the_host else int(job.compiles_long_on_the_device)

    def resources(self, cores: int, label: str) -> dict[str, int | str]:
        device = self._devices[label]
        if device.on_cluster:
            return job_resources(device.file)
        if not self.limits or device.info.kind != "GPU":
            return {}
        at_once = min(max(1, cores // len(self._queues)), _JOBS_PER_GPU)
        return {self._queues[device.info.lock_key]: _WHOLE_QUEUE // at_once}
