"""What a kernel's file says about its launch."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from warplab.rewrite.base import Parameter, Variable
from warplab.rewrite.ranges import Range
from warplab.workload.model import Source

# What macros and template parameters for the threads of a block are called.
BLOCK_NAME = re.compile(
    r"(?i)k?(block|wg|(work_?)?group|local)(_?(size|dim|threads))?|(n|num_?)?threads(_?per_?block)?"
)


@dataclass(frozen=True)
class Outline:
    source: Source
    # By name, in the kernel's order.
    parameters: Mapping[str, Parameter]
    # Of the grid: 1, 2 or 3.
    axes: int
    # The file's other kernels.
    others: Sequence[str] = ()
    # The block that the kernel demands, and the most threads that it allows.
    required_block: Sequence[int] = ()
    max_threads: int = 1024
    has_dynamic_shared: bool = False
    has_loops: bool = False
    variables: Sequence[Variable] = ()
    # The tokens of its body, and the values of the macros and constants in them. A PTX file has neither.
    words: Sequence[str] = ()
    numbers: Mapping[str, Range] = field(default_factory=dict)
