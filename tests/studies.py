"""A small copy of the study, for tests that run Snakemake."""

import json
import shutil

from support import ROOT, array, write_workload


def copy_study(folder, config, **device_files):
    for part in ("profiles", "workflow/rules", "workflow/report", "kernels/micro"):
        shutil.copytree(ROOT / part, folder / part)
    for part in ("Snakefile", "workflow/Snakefile", "environment.yml"):
        shutil.copy(ROOT / part, folder / part)
    (folder / "config/devices").mkdir(parents=True)
    (folder / "config/config.yaml").write_text(config)
    for name, text in device_files.items():
        (folder / f"config/devices/{name}.yaml").write_text(text)
    return folder


def add(study, name, statement="out[get_global_id(0)] += 2;", api="opencl", **keys):
    code = f"__kernel void k(__global volatile int *out) {{ {statement} }}"
    folder = study / "kernels/workloads" / name
    keys = {"grid": [4], "block": [16], "args": [array("out", "int32", 64, fill=1)], **keys}
    write_workload(folder, code, api, "workload", **keys)
    return folder / "workload.cl"


def raw_results(study):
    """By their path under results/, without `raw` and the suffix."""
    paths = sorted(study.glob("results/*/raw/*/*.json"))
    return {f"{path.parts[-4]}/{path.parts[-2]}/{path.stem}": json.loads(path.read_text()) for path in paths}
