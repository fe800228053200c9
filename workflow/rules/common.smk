import gc
import inspect

RAW_FILE = "results/{device}/raw/{experiment}/{unit}.json"
# A run on a cluster, or one that only reports, need not say.
CORES = workflow.resource_settings.cores or 1

# Nearly all that planning makes stays in use, and looking for garbage in it took a tenth of the time.
gc.set_threshold(100_000)


def per_job(function):
    """Snakemake asks for a function's signature twice at each call, which took another tenth."""
    function.__signature__ = inspect.signature(function)
    return function


@per_job
def measure_inputs(wildcards):
    inputs = study.job(**wildcards).inputs
    if study.is_foreign(**wildcards):
        workflow.dag.forcefiles.add(RAW_FILE.format(**wildcards))
    return inputs


def device_resources():
    """A function for each resource that some device has. It gives None for the other devices."""
    by_device = {label: study.scheduling.resources(CORES, label) for label in study.devices}
    names = dict.fromkeys(name for resources in by_device.values() for name in resources)

    def lookup(name):
        return per_job(lambda wildcards: by_device[wildcards.device].get(name))

    return {name: lookup(name) for name in names}


def refuse_local_devices():
    """Jobs that were planned for this machine's devices would find others on a cluster's nodes."""
    if not all(device.on_cluster for device in study.devices.values()):
        raise WorkflowError("to send jobs to a cluster, set `cluster: slurm` in config/config.yaml")
