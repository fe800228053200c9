rule measure:
    """One workload, pair or microbenchmark on one device. A kernel that fails becomes a row, not a failed job."""
    input:
        lambda wildcards: study.job(**wildcards).inputs,
    output:
        "results/{device}/raw/{experiment}/{unit}.json",
    log:
        "results/{device}/logs/{experiment}/{unit}.log",
    params:
        run=JOB,
        job=lambda wildcards: study.job(**wildcards).to_json(),
    threads: lambda wildcards: study.threads(workflow.cores, **wildcards)
    conda:
        "../../environment.yml"
    message:
        "Measuring {wildcards.experiment} of {wildcards.unit} on {wildcards.device}"
    shell:
        "{params.run:q} measure {params.job:q} {output:q} 2> {log:q}"
