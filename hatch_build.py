"""Puts into a wheel what a study needs besides the Python package. `warplab.bundled` finds it there."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

BUNDLED = ("config", "kernels", "locks", "profiles", "environment.yml")


class BundleWorkflow(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # An editable installation reads the checkout.
        if version == "editable":
            return
        workflow = [f"workflow/{path.name}" for path in Path(self.root, "workflow").iterdir() if path.name != "warplab"]
        build_data["force_include"] |= {name: f"warplab/_bundled/{name}" for name in (*BUNDLED, *workflow)}
