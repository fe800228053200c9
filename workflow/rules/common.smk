RAW_FILE = "results/{device}/raw/{experiment}/{unit}.json"
# A run on a cluster, or one that only reports, need not say.
CORES = workflow.resource_settings.cores or 1


def measure_inputs(wildcards):
    job = study.job(**wildcards)
    if study.is_foreign(**wildcards):
        workflow.dag.forcefiles.add(RAW_FILE.format(**wildcards))
    return job.inputs


def refuse_local_devices():
    """Jobs that were planned for this machine's devices would find others on a cluster's nodes."""
    if not all(device.on_cluster for device in study.devices.values()):
        raise WorkflowError("to send jobs to a cluster, set `cluster: slurm` in config/config.yaml")


def device_resource(name):
    return lambda wildcards: study.scheduling.resources(CORES, wildcards.device).get(name)
