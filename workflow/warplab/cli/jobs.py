"""What the workflow's rules run. Each job imports only what it needs, as there are hundreds of them."""

import json
import sys
from pathlib import Path

from warplab.errors import WarplabError
from warplab.figures.formats import Style
from warplab.results.layout import is_recorded, table_path


def measure(job_json: str, output: str, device_index: str | None = None) -> None:
    from warplab.results.records import write_record
    from warplab.study.job import Job

    job = Job.from_json(job_json)
    record = (job.numbered(int(device_index)) if device_index else job).run()
    write_record(Path(output), record)
    for row in record.unmeasured:
        print(f"{row['status']}: {row['reason']}", file=sys.stderr)


def tables(experiment: str, folder: str, *raw_files: str) -> None:
    from warplab.results.records import read_record
    from warplab.results.tables import build_tables, write_table

    records = [read_record(Path(file)) for file in raw_files]
    for name, table in build_tables(experiment, Path(folder).name, records, is_recorded(Path(folder))).items():
        write_table(Path(folder, "tables"), name, table)


def figures(experiment: str, folder: str, *style: str) -> None:
    from warplab.figures.render import render_figures

    render_figures(experiment, Path(folder), Style.from_arguments(*style))


def pages(folder: str, *raw_files: str) -> None:
    from warplab.figures.profile_page import write_page
    from warplab.results.records import read_record

    for file in map(Path, raw_files):
        write_page(Path(folder, f"{file.stem}.html"), read_record(file), is_recorded(Path(folder).parent))


def sweep(experiment: str, folder: str, *style: str) -> None:
    from warplab.figures.render import render_sweep

    render_sweep(experiment, Path(folder), Style.from_arguments(*style))


def apis(folder: str, cuda: str, opencl: str, *style: str) -> None:
    from warplab.figures.render import render_apis
    from warplab.results.apis import pair_apis
    from warplab.results.tables import read_table, write_table

    models = [
        {name: read_table(table_path(Path(own), name)) for name in ("micro_model", "micro_instructions")}
        for own in (cuda, opencl)
    ]
    write_table(Path(folder, "tables"), "micro_apis", pair_apis(Path(folder).name, *models))
    render_apis(Path(folder), Path(cuda), Path(opencl), Style.from_arguments(*style))


def summary(output: str, *table_files: str) -> None:
    from warplab.figures.summary import summarize
    from warplab.results.files import write_text
    from warplab.results.tables import read_rows

    paths = [Path(file) for file in table_files if file.endswith(".parquet")]
    folders = dict.fromkeys(path.parents[1] for path in paths)
    by_folder = {folder: {p.stem: read_rows(p) for p in paths if p.parents[1] == folder} for folder in folders}
    write_text(Path(output), summarize(by_folder))


def paper(results: str, contents_json: str, *style: str) -> None:
    from warplab.publish.paper import write_paper

    experiments, extras = json.loads(contents_json)
    write_paper(Path(results), experiments, list(map(Path, extras)), Style.from_arguments(*style))


def verdict(summary_file: str) -> None:
    from warplab.figures.summary import FAILURE_HEADING

    if FAILURE_HEADING in Path(summary_file).read_text(encoding="utf-8").splitlines():
        raise WarplabError(f"some measurements failed: see {summary_file}")


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (measure, tables, figures, pages, sweep, apis, summary, paper, verdict)}
    try:
        jobs[sys.argv[1]](*sys.argv[2:])
    except WarplabError as error:
        print(error, file=sys.stderr)
        sys.exit(error.exit_status)
