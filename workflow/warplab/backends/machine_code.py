"""Reads a kernel's registers and instructions from a cubin, which is an ELF file."""

import struct
from typing import NamedTuple

import numpy as np

# The start of the record in `.nv.info` that gives a function's registers: its format, its attribute and its size.
_REGISTER_COUNT = b"\x04\x2f\x08\x00"
# And of the one that gives the size of its stack frame.
_FRAME_SIZE = b"\x04\x11\x08\x00"
# Since Volta an instruction has 128 bits, of which the first 12 are its opcode.
_NOP = 0x918
_SYMBOL_BYTES = 24
# Where a cubin has this section, each kernel's shared memory begins with the system's kilobyte.
_RESERVED_SECTION, _RESERVED_BYTES = ".nv.shared.reserved.0", 1024


class CodeSize(NamedTuple):
    registers: int
    # In the code, not executed; without the padding.
    instructions: int
    static_shared_bytes: int = 0
    # Of each thread: private arrays that are not in registers, and spills.
    stack_bytes: int = 0


def code_size(cubin: bytes, kernel: str) -> CodeSize | None:
    """None for a cubin that is laid out in another way."""
    places = _sections(cubin)
    sections = {name: cubin[place.start : place.stop] for name, place in places.items()}
    code, symbols = sections.get(f".text.{kernel}", b""), sections.get(".symtab", b"")
    names = [_string(sections[".strtab"], at) for (at,) in struct.iter_unpack(f"<I{_SYMBOL_BYTES - 4}x", symbols)]
    if not code or len(code) % 16 or kernel not in names:
        return None
    info, symbol = sections.get(".nv.info", b""), struct.pack("<I", names.index(kernel))
    record, frame = (info.partition(start + symbol)[2] for start in (_REGISTER_COUNT, _FRAME_SIZE))
    opcodes = np.frombuffer(code, "<u8")[::2] & 0xFFF
    shared_bytes = max(len(places.get(f".nv.shared.{kernel}", ())) - _RESERVED_BYTES * (_RESERVED_SECTION in places), 0)
    registers, stack_bytes = (int.from_bytes(own[:4], "little") for own in (record, frame))
    return CodeSize(registers, int((opcodes != _NOP).sum()), shared_bytes, stack_bytes) if record else None


def _sections(elf: bytes) -> dict[str, range]:
    table, entry_bytes, count, names_index = struct.unpack_from("<Q10xHHH", elf, 0x28)
    headers = [struct.unpack_from("<I20xQQ", elf, table + index * entry_bytes) for index in range(count)]
    names = elf[headers[names_index][1] :]
    return {_string(names, name): range(offset, offset + size) for name, offset, size in headers}


def _string(table: bytes, start: int) -> str:
    return table[start : table.index(0, start)].decode()
