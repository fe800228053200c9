"""The columns of every table, with their pandas types. docs/results.md says what they mean."""

Schema = dict[str, str]

_TEXT, _INTEGER, _NUMBER, _FLAG = "string", "Int64", "float64", "boolean"


def _estimate(name: str) -> Schema:
    return dict.fromkeys((name, f"{name}_low", f"{name}_high"), _NUMBER)


_DEVICE = {"device": _TEXT, "device_name": _TEXT, "device_kind": _TEXT, "api": _TEXT, "recorded": _FLAG}
_SUBJECT = {"workload": _TEXT, "point": _TEXT}
_STATUS = {"status": _TEXT, "reason": _TEXT, "warning": _TEXT}
_CONDITIONS = {"throttled": _FLAG, "shared_device": _FLAG, "clock_mhz_min": _INTEGER, "clock_mhz_max": _INTEGER}
_TIMED = {**_estimate("time_us"), "samples": _INTEGER, **_CONDITIONS, **_STATUS}
_VARIANT = {"variant": _TEXT, "role": _TEXT, "best": _FLAG, **_estimate("speedup"), **_TIMED}
_KERNELS = {"variant": _TEXT, "kernel": _TEXT, "launches": _INTEGER, **_estimate("relative_time"), **_TIMED}
_SAMPLES = {"variant": _TEXT, "phase": _TEXT, "round": _INTEGER, "elapsed_ns": _INTEGER}
_OCCUPANCY = {"registers": _INTEGER, "occupancy": _NUMBER}
_PIPES = ("all", "integer", "special", "double", "memory")
_DEMANDS = {"bound": _TEXT, "dram_us": _NUMBER, **{f"issue_{pipe}_us": _NUMBER for pipe in _PIPES}}
_FUSED = {
    **_VARIANT,
    "form": _TEXT,
    "strategy": _TEXT,
    "fastest": _FLAG,
    "rank": _INTEGER,
    "time_ratio": _NUMBER,
    "setting": _TEXT,
    "candidates": _INTEGER,
    **_OCCUPANCY,
    "with_fallback": _NUMBER,
    **_estimate("combined_speedup"),
    **_estimate("over_controls"),
    "search_s": _NUMBER,
    "bounds": _TEXT,
    "ceiling": _NUMBER,
    "ceiling_share": _NUMBER,
}
_TRACED = {"mode": _TEXT, "kernel": _TEXT}
_TRACED_BLOCK = {**_TRACED, "function": _TEXT, "label": _TEXT, "block": _INTEGER, "file": _TEXT, "line": _INTEGER}
_PARTY = {"file": _TEXT, "line": _INTEGER, "access": _TEXT, "block": _TEXT, "thread": _TEXT}
_WORK = {
    **{f"{kind}_ops": _INTEGER for kind in ("fp16", "fp32", "fp64", "integer", "special", "tensor")},
    **dict.fromkeys(("requested_bytes", "shared_requested_bytes", "bank_conflicts"), _INTEGER),
    **dict.fromkeys(("active_lanes", "sectors_per_request"), _NUMBER),
}

_COLUMNS: dict[str, dict[str, Schema]] = {
    "run": {"run": {"reference": _TEXT, **_estimate("self_ratio"), **_TIMED}, "run_kernels": _KERNELS},
    "micro": {
        "micro_latency": {
            "working_set_bytes": _INTEGER,
            "stride_bytes": _INTEGER,
            **_estimate("latency_ns"),
            **_estimate("latency_cycles"),
            "samples": _INTEGER,
            **_CONDITIONS,
            **_STATUS,
        },
        "micro_bandwidth": {
            "bytes_moved": _INTEGER,
            **_estimate("bandwidth_gb_s"),
            "datasheet_gb_s": _NUMBER,
            **_TIMED,
        },
        "micro_model": {
            "component": _TEXT,
            "quantity": _TEXT,
            **_estimate("value"),
            "unit": _TEXT,
            "finding": _TEXT,
            "reported": _NUMBER,
            "curve": _TEXT,
            **_CONDITIONS,
            **_STATUS,
        },
        "micro_curves": {
            "curve": _TEXT,
            "series": _TEXT,
            "x": _NUMBER,
            "x_unit": _TEXT,
            **_estimate("y"),
            "y_unit": _TEXT,
        },
        "micro_instructions": {
            "family": _TEXT,
            "operation": _TEXT,
            "code": _TEXT,
            **_estimate("latency_cycles"),
            **_estimate("latency_ns"),
            "counted_mhz": _NUMBER,
            **_estimate("results_per_cycle"),
            **_estimate("throughput_gop_s"),
            **_CONDITIONS,
            **_STATUS,
        },
        "micro_code": {
            "loop": _TEXT,
            "form": _TEXT,
            "claimed": _TEXT,
            "claimed_count": _INTEGER,
            "found_count": _INTEGER,
            "contents": _TEXT,
            **_STATUS,
        },
    },
    "specialize": {
        "specialize": {
            **_VARIANT,
            "rank": _INTEGER,
            **_estimate("over_restrict"),
            "registers": _INTEGER,
            "instructions": _INTEGER,
            "compile_cold_ms": _NUMBER,
            "compile_warm_ms": _NUMBER,
            "break_even_cold": _INTEGER,
            "break_even_warm": _INTEGER,
        },
        "specialize_notes": {"kernel": _TEXT, "transformation": _TEXT, "applied": _FLAG, "detail": _TEXT},
        "specialize_kernels": _KERNELS,
        "specialize_program": {
            "mode": _TEXT,
            "launches": _INTEGER,
            "time_ms": _NUMBER,
            "speedup": _NUMBER,
            "specialized_launches": _INTEGER,
            "compile_ms": _NUMBER,
            "possible_saving_ms": _NUMBER,
            "meets_target": _FLAG,
            **_estimate("added_host_us"),
            **_STATUS,
        },
    },
    "fuse": {
        "fuse": _FUSED,
        "fuse_ratios": {"pair": _TEXT, **_FUSED},
        "fuse_parts": {
            "form": _TEXT,
            "part": _TEXT,
            "size_scale": _NUMBER,
            "time_us": _NUMBER,
            **_OCCUPANCY,
            "prefetches": _TEXT,
            **_DEMANDS,
        },
        "fuse_search": {
            "form": _TEXT,
            "strategy": _TEXT,
            "share": _NUMBER,
            "max_registers": _INTEGER,
            "elapsed_ns": _INTEGER,
        },
        "fuse_alone": {"size_param": _TEXT, "size": _INTEGER, "size_exponent": _NUMBER, **_DEMANDS, **_TIMED},
    },
    "trace": {
        "trace": {
            "build": _TEXT,
            "basic_blocks": _INTEGER,
            **_estimate("slowdown"),
            "original_us": _NUMBER,
            **_TIMED,
        },
        "trace_modes": {
            **dict.fromkeys(("mode", "design", "build"), _TEXT),
            "is_default": _FLAG,
            **_estimate("slowdown"),
            **dict.fromkeys(("original_us", "end_to_end", "end_to_end_ms"), _NUMBER),
            **dict.fromkeys(("threads", "events", "events_lost"), _INTEGER),
            **dict.fromkeys(("bytes_per_event", "decode_events_per_s", "timed_share"), _NUMBER),
            "note": _TEXT,
            **_TIMED,
        },
        "trace_kernels": _KERNELS,
        "trace_accesses": {
            **dict.fromkeys(("kernel", "file"), _TEXT),
            "line": _INTEGER,
            **dict.fromkeys(("kind", "space"), _TEXT),
            **dict.fromkeys(("bytes", "accesses", "requests", "sectors", "bank_conflicts"), _INTEGER),
            "sectors_per_request": _NUMBER,
        },
        "trace_heat": {"argument": _TEXT, **dict.fromkeys(("bin", "bin_bytes", "accesses"), _INTEGER)},
        "trace_probe": {"word": _INTEGER, "value": _INTEGER},
        "trace_hot_lines": {
            **_TRACED,
            "file": _TEXT,
            "line": _INTEGER,
            **dict.fromkeys(("warp_visits", "thread_visits"), _INTEGER),
            **dict.fromkeys(("work_share", "time_share"), _NUMBER),
        },
        "trace_divergence": {
            **_TRACED_BLOCK,
            **dict.fromkeys(("warp_visits", "divergent_visits"), _INTEGER),
            "mean_active_threads": _NUMBER,
        },
        "trace_trips": {
            **_TRACED_BLOCK,
            **dict.fromkeys(("depth", "entries", "trips", "trips_min", "trips_median", "trips_max"), _INTEGER),
            "thread_trips_mean": _NUMBER,
        },
        "trace_parts": {**_TRACED, "part": _TEXT, **dict.fromkeys(("events", "sms", "shared_sms"), _INTEGER)},
        "trace_lifetimes": {
            **dict.fromkeys(("launch", "warps", "sms", "last_block"), _INTEGER),
            **{f"lifetime_{name}_us": _NUMBER for name in ("min", "median", "p95", "max")},
            **dict.fromkeys(("span_us", "tail_us", "tail_idle_share"), _NUMBER),
        },
        "trace_occupancy": dict.fromkeys(("from_us", "to_us", "warps", "warps_per_sm"), _NUMBER),
        "trace_blocks": {
            "build": _TEXT,
            "kernel": _TEXT,
            "function": _TEXT,
            "block": _INTEGER,
            "file": _TEXT,
            "line": _INTEGER,
            "count": _INTEGER,
            "warps": _INTEGER,
        },
        "trace_lines": {"build": _TEXT, "file": _TEXT, "line": _INTEGER, "count": _INTEGER, "warps": _INTEGER},
    },
    "profile": {
        "profile": {
            **dict.fromkeys(("kernel", "bound", "counted"), _TEXT),
            "is_modelled": _FLAG,
            **dict.fromkeys(("launches", "upload_bytes", "download_bytes"), _INTEGER),
            **dict.fromkeys(("build_ms", "first_launch_ms", "upload_ms", "download_ms"), _NUMBER),
            **dict.fromkeys(("enqueue_us", "round_trip_us", "empty_launch_us"), _NUMBER),
            **_TIMED,
        },
        "profile_kernels": {
            **dict.fromkeys(("kernel", "bound", "verdict"), _TEXT),
            **dict.fromkeys(("is_modelled", "is_reached"), _FLAG),
            **_estimate("time_us"),
            **dict.fromkeys(("launches", "block_threads", "registers", "stack_bytes", "spill_bytes"), _INTEGER),
            **dict.fromkeys(("shared_bytes", "resident_blocks"), _INTEGER),
            **dict.fromkeys(("blocks", "waves", "occupancy"), _NUMBER),
            "occupancy_limit": _TEXT,
            **_WORK,
            "footprint_bytes": _INTEGER,
            **dict.fromkeys(("roof_kind", "roof_memory"), _TEXT),
            **dict.fromkeys(("intensity", "requested_intensity", "gop_s", "peak_gop_s", "roof_gop_s"), _NUMBER),
            **dict.fromkeys(("footprint_gb_s", "requested_gb_s", "roof_share"), _NUMBER),
            **{
                f"{name}_share": _NUMBER
                for name in ("bandwidth", "compute", "on_chip", "uncoalesced", "bank_conflicts")
            },
            "note": _TEXT,
        },
        "profile_lines": {
            **dict.fromkeys(("kernel", "file"), _TEXT),
            **dict.fromkeys(("line", "count"), _INTEGER),
            **_WORK,
            "excess_sectors": _INTEGER,
            **dict.fromkeys(("needed_sectors_per_request", "bank_ways"), _NUMBER),
        },
        "profile_findings": {**dict.fromkeys(("kernel", "kind", "file"), _TEXT), "line": _INTEGER, "detail": _TEXT},
        "profile_ceilings": {"ceiling": _TEXT, "value": _NUMBER, "unit": _TEXT, "source": _TEXT},
    },
    "check": {
        "check": {
            **dict.fromkeys(("mode", "build"), _TEXT),
            **dict.fromkeys(("errors", "warnings", "suppressions", "shadow_bytes"), _INTEGER),
            **_STATUS,
        },
        "check_findings": {
            **dict.fromkeys(("kind", "severity", "kernel", "message", "suppressed_because"), _TEXT),
            **_PARTY,
            "argument": _TEXT,
            **dict.fromkeys(("index", "count"), _INTEGER),
            **{f"other_{name}": kind for name, kind in _PARTY.items()},
        },
        "check_unchecked": {"kernel": _TEXT, "file": _TEXT, "line": _INTEGER, "what": _TEXT},
        "check_watched": {
            **dict.fromkeys(("kernel", "file", "access", "argument", "value"), _TEXT),
            **dict.fromkeys(("line", "index"), _INTEGER),
        },
        "check_costs": {
            **dict.fromkeys(("tool", "version", "mode", "build"), _TEXT),
            **_estimate("slowdown"),
            **dict.fromkeys(("original_us", "wall_s"), _NUMBER),
            **_TIMED,
        },
        "check_faults": {
            **dict.fromkeys(("fault", "kind", "tool", "version"), _TEXT),
            **dict.fromkeys(("found", "found_at_line"), _FLAG),
            "twin_errors": _INTEGER,
            **_STATUS,
        },
    },
}

EXPERIMENTS = tuple(_COLUMNS)
# As rows these would take most of a raw file. The format has the four of plain counting as rows.
STORED_BY_COLUMN = [
    name for name in _COLUMNS["trace"] if name not in ("trace", "trace_kernels", "trace_blocks", "trace_lines")
]
STORED_BY_COLUMN += ["profile_lines", "profile_findings", "profile_ceilings"]


def own_columns(experiment: str, table: str) -> Schema:
    """Without those that say which device and workload a row is of."""
    return _COLUMNS[experiment][table]


def tables_of(experiment: str) -> dict[str, Schema]:
    samples = _SAMPLES | ({"cycles": _INTEGER} if experiment == "micro" else {})
    tables = {**_COLUMNS[experiment], f"{experiment}_samples": samples}
    return {name: {**_DEVICE, **_SUBJECT, **columns} for name, columns in tables.items()}
