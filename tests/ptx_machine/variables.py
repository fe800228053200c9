"""A module's variables, and their memory once it is loaded."""

import re

import numpy as np
from warplab.rewrite.ptx.syntax import Directive

from ptx_machine.declarations import Layout, declared_by, integer, literal_bits, width
from ptx_machine.memory import WINDOWS, aligned_bytes

_FIRST_FUNCTION = 0x1000


def module_variables(module):
    directives = (item for item in module.items if isinstance(item, Directive))
    return {variable.name: variable for item in directives for variable in declared_by(item.tokens)}


def function_addresses(module):
    return {function.name: _FIRST_FUNCTION + 16 * index for index, function in enumerate(module.functions)}


class LoadedModule:
    """Each `.global` variable is an allocation, and the `.const` ones share a bank."""

    def __init__(self, module, pool):
        self._pool, self._variables = pool, module_variables(module)
        self._allocations, bank = {}, Layout()
        # Each in its own space.
        self.addresses = function_addresses(module)
        for name, variable in self._variables.items():
            if variable.space == "const":
                self.addresses[name] = bank.place(variable)
            elif variable.space == "global":
                self._allocations[name] = pool.allocate(variable.nbytes)
                self.addresses[name] = self._allocations[name].ptr
        self.constants = aligned_bytes(bank.end)
        for name, variable in self._variables.items():
            if variable.space in ("const", "global"):
                size = width(variable.type) // 8
                values = (self._value(item, variable.type).to_bytes(size, "little") for item in variable.initializer)
                self.view(name)[:] = np.frombuffer(b"".join(values).ljust(variable.nbytes, b"\0"), np.uint8)

    def view(self, name):
        if name in self._allocations:
            return self._pool.view(self._allocations[name])
        return self.constants[self.addresses[name] :][: self._variables[name].nbytes]

    def _value(self, tokens, type_):
        if len(tokens) > 2 and re.fullmatch("0[xX][fF]{2}(00)*", tokens[0]) and tokens[1] == "(":
            # One byte of an address, in a packed structure.
            return self._value(tokens[2:-1], "u64") >> 4 * (len(tokens[0]) - 4) & 0xFF
        if tokens[0] == "generic":
            window = WINDOWS.get(self._variables[tokens[2]].space, 0)
            return window + self._value([tokens[2], *tokens[4:]], type_)
        if tokens[0] in self.addresses:
            return self.addresses[tokens[0]] + integer(tokens[1:])
        return literal_bits(tokens, type_)
