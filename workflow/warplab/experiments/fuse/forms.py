"""The kernels of a fusion as they are and specialized, each also in the form that the editors are to get."""

from dataclasses import replace
from typing import NamedTuple

from warplab.backends.base import Device, Plan
from warplab.backends.cuda_devices import can_assemble
from warplab.errors import BadInput, Refusal, WarplabError
from warplab.experiments.ahead import compile_ahead, compiles_apart
from warplab.experiments.specialize.transform import Transformations, specialize_launches
from warplab.results.variants import GENERIC, SPECIALIZED


class Form(NamedTuple):
    lanes: Plan
    editable: Plan


def make_forms(lanes: Plan, device: Device, failures: dict[str, WarplabError] | None = None) -> dict[str, Form]:
    """With `failures` it specializes too, and notes there why it could not."""
    forms = {GENERIC: lanes}
    if failures is not None:
        try:
            everything = Transformations(coarsen=True)
            forms[SPECIALIZED] = tuple(specialize_launches(lane, device, everything) for lane in lanes)
        except (Refusal, BadInput) as error:
            failures[SPECIALIZED] = error
    editable = forms
    if compiles_apart(device.info) and can_assemble():
        launches = (launch for plan in forms.values() for lane in plan for launch in lane)
        compile_ahead(device, launches, (launch.kernel for lane in lanes for launch in lane))
        editable = {name: _as_ptx(device, plan) for name, plan in forms.items()}
    # The user's kernels are timed as the driver builds them. Ours need not be compiled a second time.
    return {name: Form(lanes if name == GENERIC else own, own) for name, own in editable.items()}


def _as_ptx(device: Device, plan: Plan) -> Plan:
    return tuple(tuple(replace(own, kernel=device.as_ptx(own.kernel)) for own in lane) for lane in plan)
