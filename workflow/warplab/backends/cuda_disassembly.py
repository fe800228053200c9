"""PTX to the SASS that ptxas makes of it."""

import re
import subprocess
import tempfile
from pathlib import Path

from warplab.backends.base import Kernel
from warplab.backends.cuda_devices import cuda_is_installed
from warplab.errors import BuildError, Unsupported

_SECTION = re.compile(r"\s*\.section\s+\.text\.([\w$]+)")
_LABEL = re.compile(r"\s*([.\w$]+):\s*$")
_INSTRUCTION = re.compile(r"\s*/\*[0-9a-f]+\*/\s+\{?\s*(?:@!?\w+\s+)?([A-Z][\w.]*)(?:.*`\(([.\w$]+)\))?")

# Follows the opcode of an instruction that reads the cycle counter.
CLOCK_MARK = " clock"
# A label, or an opcode and the label that it names.
Line = str | tuple[str, str | None]


def disassemble(kernel: Kernel, architecture: str) -> dict[str, list[Line]]:
    """By entry. `kernel` holds PTX."""
    if not cuda_is_installed():
        raise Unsupported("the CUDA tools are not installed")
    from warplab.backends.cuda_compiler import assemble
    from warplab.backends.cuda_frontends import find_tool

    nvdisasm = find_tool("nvdisasm")
    if nvdisasm is None:
        raise Unsupported("nvdisasm is not installed")
    with tempfile.TemporaryDirectory(prefix="warplab-") as folder:
        cubin = Path(folder, "kernel.cubin")
        try:
            cubin.write_bytes(assemble(kernel, architecture))
        except BuildError as error:
            raise Unsupported(str(error)) from None
        result = subprocess.run([nvdisasm, "--print-code", cubin], capture_output=True, text=True, check=False)
    if result.returncode:
        raise Unsupported(f"nvdisasm cannot read the code: {result.stderr.strip()}")
    functions: dict[str, list[Line]] = {}
    lines: list[Line] = []
    for text in result.stdout.splitlines():
        if instruction := _INSTRUCTION.match(text):
            lines.append((instruction[1] + (CLOCK_MARK if "SR_CLOCKLO" in text else ""), instruction[2]))
        elif label := _LABEL.match(text):
            lines.append(label[1])
        elif section := _SECTION.match(text):
            lines = functions[section[1]] = []
    return functions
