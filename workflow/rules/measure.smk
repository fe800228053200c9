for name, limit in study.scheduling.limits.items():
    workflow.register_resource(name, limit)


rule measure:
    """One workload, pair or microbenchmark on one device. A kernel that fails becomes a row, not a failed job."""
    input:
        measure_inputs,
    output:
        RAW_FILE,
    log:
        "results/{device}/logs/{experiment}/{unit}.log",
    params:
        run=JOB,
        job=per_job(lambda wildcards: study.job(**wildcards).to_json()),
    threads: lambda wildcards: study.threads(CORES, **wildcards)
    priority: per_job(lambda wildcards: study.scheduling.priority(study.job(**wildcards)))
    resources:
        **device_resources(),
    conda:
        "../../environment.yml"
    message:
        "Measuring {wildcards.experiment} of {wildcards.unit} on {wildcards.device}"
    shell:
        "{params.run:q} measure {params.job:q} {output:q} {resources.device_index} 2> {log:q}"
