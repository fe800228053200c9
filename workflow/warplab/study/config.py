"""The keys of config/config.yaml and config/devices/<name>.yaml."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from warplab.experiments.check.options import MODES, PEERS, CheckOptions
from warplab.experiments.micro.parts import BANDWIDTH, PARTS
from warplab.experiments.trace.modes import check_mode
from warplab.experiments.trace.options import TraceOptions, parse_range
from warplab.figures.formats import PAPER_FORMATS
from warplab.results.schemas import EXPERIMENTS
from warplab.workload.expressions import evaluate_integer
from warplab.workload.spec import PRESETS, CompilerOptions, Sweep
from warplab.workload.textfile import read_yaml
from warplab.workload.validation import Expression, OneOrMore, Section, choose, one_of, validate

CONFIG_FILE = Path("config/config.yaml")
DEVICE_FOLDER = Path("config/devices")

Bytes = Annotated[int, BeforeValidator(lambda value: evaluate_integer(value, {}) if isinstance(value, str) else value)]
Names = Annotated[OneOrMore[str], Field(min_length=1)]
Group = Annotated[list[str], Field(min_length=2)]


class MeasureSection(Section):
    """Each key that is given replaces the preset's value."""

    precision: float | None = Field(None, gt=0)
    budget_s: float | None = Field(None, gt=0)
    min_samples: int | None = Field(None, ge=6)
    max_samples: int | None = Field(None, ge=6, le=10_000)
    flush_bytes: Bytes | None = Field(None, ge=0)
    time_limit_s: float | None = Field(None, gt=0, le=1e6)


class MicroSection(Section):
    latency_min_bytes: Bytes | None = Field(None, ge=256)
    latency_max_bytes: Bytes | None = Field(None, ge=4096)
    latency_points_per_octave: int | None = Field(None, ge=1, le=64)
    latency_stride_bytes: Bytes | None = Field(None, ge=8, multiple_of=8)
    bandwidth_bytes: Bytes | None = Field(None, ge=1 << 16)
    tlb_max_bytes: Bytes | None = Field(None, ge=1 << 20)
    portable: bool | None = None
    parts: Annotated[OneOrMore[Annotated[str, one_of(*PARTS, BANDWIDTH)]], Field(min_length=1)] = Field(
        default_factory=lambda: [*PARTS, BANDWIDTH]
    )

    @model_validator(mode="after")
    def _check_range(self) -> Self:
        if self.latency_min_bytes and self.latency_min_bytes > (self.latency_max_bytes or 0):
            raise ValueError("latency_min_bytes needs a latency_max_bytes that is no smaller")
        return self


Span = Annotated[tuple[int, int], BeforeValidator(parse_range)]


class TraceSection(Section):
    # None leaves them to the preset.
    modes: OneOrMore[Annotated[str, BeforeValidator(check_mode)]] | None = None
    blocks: Span | None = None
    lines: OneOrMore[Span] = Field(default_factory=list)
    sample: int = Field(1, ge=1, lt=2**31)
    max_bytes: Bytes = Field(TraceOptions.max_bytes, ge=1 << 16)

    def options(self, preset_modes: Sequence[str] = ()) -> TraceOptions:
        modes = preset_modes if self.modes is None else self.modes
        return TraceOptions(tuple(modes), self.blocks, tuple(self.lines), self.sample, self.max_bytes)


class CheckSection(Section):
    mode: Annotated[str, one_of(*MODES)] = CheckOptions.mode
    non_finite: bool = False
    max_bytes: Bytes | None = Field(None, ge=1 << 16)
    time_limit_s: float = Field(CheckOptions.loop_limit_s, gt=0, le=1e5)
    faults: bool = True
    peers: OneOrMore[Annotated[str, one_of(*PEERS)]] = Field(default_factory=lambda: list(PEERS))

    def options(self, **others: Any) -> CheckOptions:
        return CheckOptions(
            self.mode, self.non_finite, max_bytes=self.max_bytes, loop_limit_s=self.time_limit_s, **others
        )


class DatasheetSection(Section):
    bandwidth_gb_s: float | None = Field(None, gt=0)


def _check_gpu_model(name: str) -> str:
    if not re.fullmatch(r"[\w.]+", name, re.ASCII):
        raise ValueError(f"Snakemake's Slurm plugin takes only letters, digits, _ and ., not '{name}'; use constraint")
    return name


class SlurmSection(Section):
    partition: str | None = Field(None, min_length=1)
    gpu_model: Annotated[str, AfterValidator(_check_gpu_model)] | None = None
    account: str | None = Field(None, min_length=1)
    qos: str | None = Field(None, min_length=1)
    constraint: str | None = Field(None, min_length=1)
    cpus: int = Field(4, ge=1)
    memory_bytes: Bytes = Field(16 << 30, ge=64 << 20)
    minutes: int = Field(30, ge=1)
    # None is true where the device is the CPU.
    exclusive: bool | None = None


class DeviceFile(Section):
    match: str = Field(min_length=1)
    apis: OneOrMore[Annotated[str, one_of("cuda", "opencl")]] = Field(default_factory=lambda: ["cuda", "opencl"])
    params: dict[str, dict[str, Expression]] = Field(default_factory=dict)
    sweep: dict[str, Sweep] = Field(default_factory=dict)
    options: CompilerOptions
    measure: MeasureSection = Field(default_factory=lambda: MeasureSection.model_validate({}))
    micro: MicroSection = Field(default_factory=lambda: MicroSection.model_validate({}))
    datasheet: DatasheetSection = Field(default_factory=lambda: DatasheetSection.model_validate({}))
    slurm: SlurmSection | None = None


def _pairs_or_word(value: Any) -> Any:
    """`auto` and `all` are kept as a group of one."""
    if isinstance(value, str):
        return [[choose(value, ("auto", "all"))]]
    for group in value if isinstance(value, list) else []:
        if not isinstance(group, list) or len(group) < 2:
            raise ValueError(f"expected two or more workloads in brackets, such as [[a, b]], not '{group}'")
    return value


class FuseSection(Section):
    sizes: Annotated[str, one_of("auto", "equal", "given")] = "auto"
    # None leaves them to kernels/pairs.yaml.
    ratio_pairs: list[Annotated[list[str], Field(min_length=2, max_length=2)]] | None = None
    ratios: OneOrMore[Annotated[float, Field(ge=1 / 16, le=16)]] = Field(default_factory=lambda: [0.25, 0.5, 2.0, 4.0])


class FiguresSection(Section):
    format: Annotated[str, one_of(*PAPER_FORMATS)] = "acm"
    titles: bool = True


class StudyConfig(Section):
    devices: Names = Field(default_factory=lambda: ["auto"])
    cluster: Annotated[str, one_of("none", "slurm", "last_seen")] = "none"
    experiments: Annotated[OneOrMore[Annotated[str, one_of(*EXPERIMENTS)]], Field(min_length=1)] = Field(
        default_factory=lambda: list(EXPERIMENTS)
    )
    workloads: Names = Field(default_factory=lambda: ["auto"])
    pairs: Annotated[list[list[str]], BeforeValidator(_pairs_or_word)] = Field(default_factory=lambda: [["auto"]])
    preset: Annotated[str, one_of("auto", *PRESETS)] = "auto"
    seed: int = Field(0, ge=0)
    recorded: bool = True
    figures: FiguresSection = Field(default_factory=lambda: FiguresSection.model_validate({}))
    fuse: FuseSection = Field(default_factory=lambda: FuseSection.model_validate({}))
    measure: MeasureSection = Field(default_factory=lambda: MeasureSection.model_validate({}))
    trace: TraceSection = Field(default_factory=lambda: TraceSection.model_validate({}))
    check: CheckSection = Field(default_factory=lambda: CheckSection.model_validate({}))


class PairsFile(Section):
    drawn_from: list[str] = Field(default_factory=list)
    pairs: list[Group]
    ratio_pairs: list[Group] = Field(default_factory=list)


def read_config(overrides: dict[str, Any]) -> StudyConfig:
    """`overrides` is what Snakemake was given through --config and --configfile."""
    path = next((path for path in (CONFIG_FILE, CONFIG_FILE.with_suffix(".yml")) if path.exists()), None)
    stored = read_yaml(path) if path else {}
    # As a module, warplab has one key of the other workflow's file.
    stored = stored.get("warplab", stored) or {}
    validate(StudyConfig, stored, path or CONFIG_FILE)
    merged = {**stored, **overrides}
    for section in ("figures", "measure", "fuse", "trace", "check"):
        if isinstance(overrides.get(section), dict):
            merged[section] = {**(stored.get(section) or {}), **overrides[section]}
    return validate(StudyConfig, merged, "--config or --configfile")


def read_device_files() -> dict[str, DeviceFile]:
    # Editors and macOS leave hidden files beside those that they touch.
    paths = sorted(DEVICE_FOLDER.glob("[!.]*.y*ml"))
    return {path.stem: validate(DeviceFile, read_yaml(path), path) for path in paths}
