import gc
import inspect

RAW_FILE = "results/{device}/raw/{experiment}/{unit}.json"
# A run on a cluster, or one that only reports, need not say.
CORES = workflow.resource_settings.cores or 1

# Nearly all that planning makes stays in use, and looking for garbage in it took a tenth of the time.
gc.set_threshold(100_000)


def per_job(function):
    """Snakemake asks for a function's signature several times for each job."""
    function.__signature__ = inspect.signature(function)
    return function


@per_job
def measure_inputs(wildcards):
    inputs = study.job(**wildcards).inputs
    if study.is_foreign(**wildcards):
        workflow.dag.forcefiles.add(RAW_FILE.format(**wildcards))
    return inputs


def device_resources():
    """Each as a function only if the devices differ in it, as Snakemake is slow to call one."""
    by_device = {label: study.scheduling.resources(CORES, label) for label in study.devices}
    for label, resources in by_device.items():
        # Not a param, as a card that is renumbered need not be measured again.
        resources["device_index"] = study.devices[label].info.index

    def resource(name):
        values = {label: resources.get(name) for label, resources in by_device.items()}
        first, *others = set(values.values())
        return (lambda wildcards: values[wildcards.device]) if others else first

    # A dry run schedules nothing.
    unused = study.scheduling.limits if workflow.output_settings.dryrun else {}
    return {name: resource(name) for resources in by_device.values() for name in resources if name not in unused}


def refuse_local_devices():
    """Jobs that were planned for this machine's devices would find others on a cluster's nodes."""
    if not all(device.on_cluster for device in study.devices.values()):
        raise WorkflowError("to send jobs to a cluster, set `cluster: slurm` in config/config.yaml")
