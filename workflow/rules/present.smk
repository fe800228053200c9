for experiment in study.all_experiments:

    rule:
        name:
            f"{experiment}_tables"
        input:
            lambda wildcards, experiment=experiment: study.raw_files(wildcards.folder, experiment),
        output:
            study.table_files("results/{folder}", experiment),
        log:
            f"results/{{folder}}/logs/{experiment}_tables.log",
        params:
            run=JOB,
            experiment=experiment,
            code=study.tables_code,
        conda:
            "../../environment.yml"
        message:
            "Gathering the tables of {params.experiment} for {wildcards.folder}"
        shell:
            "{params.run:q} tables {params.experiment} results/{wildcards.folder:q} {input:q} 2> {log:q}"

    rule:
        name:
            f"{experiment}_figures"
        input:
            study.table_files("results/{folder}", experiment),
        output:
            study.figure_files("results/{folder}", experiment),
        log:
            f"results/{{folder}}/logs/{experiment}_figures.log",
        params:
            run=JOB,
            experiment=experiment,
            code=study.figures_code,
        conda:
            "../../environment.yml"
        message:
            "Drawing the figures of {params.experiment} for {wildcards.folder}"
        shell:
            "{params.run:q} figures {params.experiment} results/{wildcards.folder:q} 2> {log:q}"


rule sweep_figure:
    input:
        "results/{folder}/tables/{experiment}.parquet",
    output:
        study.sweep_files("results/{folder}", "{experiment}"),
    log:
        "results/{folder}/logs/{experiment}_sweep.log",
    params:
        run=JOB,
        code=study.figures_code,
    conda:
        "../../environment.yml"
    message:
        "Drawing the sweeps of {wildcards.experiment} for {wildcards.folder}"
    shell:
        "{params.run:q} sweep {wildcards.experiment} results/{wildcards.folder:q} 2> {log:q}"


rule profile_pages:
    input:
        lambda wildcards: study.raw_files(wildcards.folder, "profile"),
    output:
        directory("results/{folder}/profiles"),
    log:
        "results/{folder}/logs/profile_pages.log",
    params:
        run=JOB,
        code=study.figures_code,
    conda:
        "../../environment.yml"
    message:
        "Writing a page for each profile of {wildcards.folder}"
    shell:
        "{params.run:q} pages {output:q} {input:q} 2> {log:q}"


rule apis:
    """CUDA beside OpenCL, on one GPU."""
    input:
        lambda wildcards: study.api_tables(wildcards.folder),
    output:
        study.api_files("results/{folder}"),
    log:
        "results/{folder}/logs/micro_apis.log",
    params:
        run=JOB,
        sources=lambda wildcards: study.api_pairs[wildcards.folder],
        code=study.tables_code + study.figures_code,
    conda:
        "../../environment.yml"
    message:
        "Setting CUDA beside OpenCL in {wildcards.folder}"
    shell:
        "{params.run:q} apis results/{wildcards.folder:q} {params.sources:q} 2> {log:q}"


rule summary:
    input:
        tables=study.all_tables(),
        figures=study.all_figures(),
    output:
        "results/summary.txt",
    log:
        "results/logs/summary.log",
    params:
        run=JOB,
        code=study.figures_code,
    conda:
        "../../environment.yml"
    message:
        "Writing {output}"
    shell:
        "{params.run:q} summary {output:q} {input.tables:q} 2> {log:q}"


rule verdict:
    """Fails, in this run and in each later one, for as long as a measurement has failed."""
    input:
        "results/summary.txt",
    output:
        touch("results/.passed"),
    log:
        "results/logs/verdict.log",
    params:
        run=JOB,
    conda:
        "../../environment.yml"
    shell:
        "{params.run:q} verdict {input:q} 2> {log:q}"
