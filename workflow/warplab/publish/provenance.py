"""Sums up the provenance of a device's jobs."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any

Job = Mapping[str, Any]


def facts_of(jobs: Iterable[Job]) -> dict[str, list[str]]:
    """The values that each fact has among the jobs. Most have one."""
    facts: dict[str, set[str]] = {}
    for job in jobs:
        device = job.get("device", {})
        own = {"device": device.get("name"), **{key: device.get(key) for key in ("api", "driver", "architecture")}}
        own |= {key: job.get(key) for key in ("preset", "commit", "code")}
        own["compiler options"] = " ".join(job.get("compiler_options", ())) or None
        own["date (UTC)"] = datetime.fromtimestamp(job["started"], UTC).date() if "started" in job else None
        own |= job.get("settings", {}) | {f"version of {name}": text for name, text in job.get("versions", {}).items()}
        own |= {f"SHA-256 of {path}": digest for path, digest in job.get("sources", {}).items()}
        for name, value in own.items():
            if value is not None:
                facts.setdefault(name, set()).add(str(value))
    return {name: sorted(facts[name]) for name in sorted(facts, key=lambda name: name.startswith("SHA"))}
