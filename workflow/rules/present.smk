report: "../report/study.rst"


for experiment in presented.experiments:

    rule:
        name:
            f"{experiment}_tables"
        input:
            lambda wildcards, experiment=experiment: study.raw_files(wildcards.folder, experiment),
        output:
            presented.table_files("results/{folder}", experiment),
        log:
            f"results/{{folder}}/logs/{experiment}_tables.log",
        params:
            run=JOB,
            experiment=experiment,
            code=presented.tables_code,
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
            presented.table_files("results/{folder}", experiment),
        output:
            presented.figure_files("results/{folder}", experiment),
        log:
            f"results/{{folder}}/logs/{experiment}_figures.log",
        params:
            run=JOB,
            experiment=experiment,
            code=presented.figures_code,
            style=presented.style.as_arguments(),
        conda:
            "../../environment.yml"
        message:
            "Drawing the figures of {params.experiment} for {wildcards.folder}"
        shell:
            "{params.run:q} figures {params.experiment} results/{wildcards.folder:q} {params.style} 2> {log:q}"


rule sweep_figure:
    input:
        "results/{folder}/tables/{experiment}.parquet",
    output:
        presented.sweep_files("results/{folder}", "{experiment}"),
    log:
        "results/{folder}/logs/{experiment}_sweep.log",
    params:
        run=JOB,
        code=presented.figures_code,
        style=presented.style.as_arguments(),
    conda:
        "../../environment.yml"
    message:
        "Drawing the sweeps of {wildcards.experiment} for {wildcards.folder}"
    shell:
        "{params.run:q} sweep {wildcards.experiment} results/{wildcards.folder:q} {params.style} 2> {log:q}"


rule profile_pages:
    input:
        lambda wildcards: study.raw_files(wildcards.folder, "profile"),
    output:
        directory("results/{folder}/profiles"),
    log:
        "results/{folder}/logs/profile_pages.log",
    params:
        run=JOB,
        code=presented.figures_code,
    conda:
        "../../environment.yml"
    message:
        "Writing a page for each profile of {wildcards.folder}"
    shell:
        "{params.run:q} pages {output:q} {input:q} 2> {log:q}"


rule apis:
    """CUDA beside OpenCL, on one GPU."""
    input:
        lambda wildcards: presented.api_tables(wildcards.folder),
    output:
        presented.api_files("results/{folder}"),
    log:
        "results/{folder}/logs/micro_apis.log",
    params:
        run=JOB,
        sources=lambda wildcards: presented.api_pairs[wildcards.folder],
        code=presented.tables_code + presented.figures_code,
        style=presented.style.as_arguments(),
    conda:
        "../../environment.yml"
    message:
        "Setting CUDA beside OpenCL in {wildcards.folder}"
    shell:
        "{params.run:q} apis results/{wildcards.folder:q} {params.sources:q} {params.style} 2> {log:q}"


rule summary:
    input:
        tables=presented.all_tables(),
        figures=presented.all_figures(),
    output:
        "results/summary.txt",
    log:
        "results/logs/summary.log",
    params:
        run=JOB,
        code=presented.figures_code,
    conda:
        "../../environment.yml"
    message:
        "Writing {output}"
    shell:
        "{params.run:q} summary {output:q} {input.tables:q} 2> {log:q}"


rule paper:
    """Macros, claims, the figures across devices, and the pages of `snakemake --report`."""
    input:
        presented.all_tables(),
        presented.all_figures(),
        "results/summary.txt",
    output:
        presented.paper_files(),
        report(
            directory("results/report"),
            patterns=["{group}/{kind}/{name}.html"],
            category="{group}",
            subcategory="{kind}",
            labels={"name": "{name}"},
        ),
    log:
        "results/logs/paper.log",
    params:
        run=JOB,
        # A function, so that Snakemake does not read its braces as wildcards.
        contents=lambda wildcards: presented.contents_json(),
        code=presented.paper_code,
        style=presented.style.as_arguments(),
    conda:
        "../../environment.yml"
    message:
        "Writing the macros, the claims and the figures across devices"
    shell:
        "{params.run:q} paper results {params.contents:q} {params.style} 2> {log:q}"


rule verdict:
    """Fails, in this run and in each later one, for as long as a measurement has failed."""
    input:
        summary="results/summary.txt",
        # A failed measurement stops the run here, so these come first.
        paper=presented.paper_files(),
    output:
        touch("results/.passed"),
    log:
        "results/logs/verdict.log",
    params:
        run=JOB,
    conda:
        "../../environment.yml"
    shell:
        "{params.run:q} verdict {input.summary:q} 2> {log:q}"
