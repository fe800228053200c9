"""A kernel, and the functions and variables that it reaches, as a C file."""

from itertools import accumulate

from warplab.rewrite.ptx.parser import parse_module

from ptx_machine.declarations import Declared, Layout, UnknownPtx
from ptx_machine.functions import FunctionTranslator
from ptx_machine.memory import SHARED_START, aligned
from ptx_machine.operands import Variable
from ptx_machine.variables import function_addresses, module_variables

# The system's shared memory, which cooperative groups work in, is a variable like any other here.
_RESERVED = Declared("%reserved_smem_offset_1", "shared", "b8", 1, 1024, 16, None, [], False)


class Program:
    def __init__(self, ptx, name, in_lockstep):
        module = parse_module(ptx)
        self.in_lockstep = in_lockstep
        self._functions = {function.name: function for function in module.functions}
        self._addresses = function_addresses(module)
        self._variables = module_variables(module) | {_RESERVED.name: _RESERVED}
        self._meanings, self._reached = {}, []
        self._shared, self._dynamic_alignment = Layout(SHARED_START), 16
        self.parameter_layout = Layout()
        # The offset and the size of each.
        self.parameters = []
        # The variables whose addresses a launch has to bring.
        self.linked = []
        self.attributes = {attribute.name: attribute.tokens[1:] for attribute in self._functions[name].attributes}

        entry, bodies = self.c_name(name), []
        lengths = (len(function.body) for function in self._functions.values())
        starts = dict(zip(self._functions, accumulate(lengths, initial=0), strict=False))
        # The list grows meanwhile.
        for own in self._reached:
            code = FunctionTranslator(self._functions[own], self, starts[own]).code()
            bodies += [f"static void {self.c_name(own)}(void **places) {{", *code, "}"]
        self._dynamic_start = aligned(self._shared.end, self._dynamic_alignment)
        cases = (f"case {self._addresses[own]}: return {self.c_name(own)};" for own in self._reached[1:])
        lines = [
            '#include "machine.h"',
            f"#define DYNAMIC_START {self._dynamic_start}",
            f"static Function {', '.join(map(self.c_name, self._reached))};",
            f"Function *const entry = {entry};",
            "static Function *function_at(u64 address, int line) {",
            f"switch (address) {{ {' '.join(cases)} }}",
            'fault(line, "calls 0x%llx, which is no function", address); }',
        ]
        self.code = "\n".join([*lines, *bodies, ""])

    def shared_bytes(self, dynamic_bytes):
        return (self._dynamic_start + dynamic_bytes if dynamic_bytes else self._shared.end) - SHARED_START

    def c_name(self, name):
        if name not in self._functions:
            raise UnknownPtx(f"the machine does not know the function '{name}'")
        if name not in self._reached:
            self._reached.append(name)
        return f"function{self._addresses[name]}"

    def add_parameter(self, declared):
        self.parameters.append((self.parameter_layout.place(declared), declared.nbytes))
        return Variable("param", str(self.parameters[-1][0]))

    def add_shared(self, declared):
        if not declared.is_extern:
            return Variable("shared", str(self._shared.place(declared)))
        self._dynamic_alignment = max(self._dynamic_alignment, declared.alignment)
        return Variable("shared", "DYNAMIC_START")

    def look_up(self, name):
        """None for what the module does not declare."""
        if name in self._functions:
            self.c_name(name)
            return Variable("code", str(self._addresses[name]))
        if name in self._variables and name not in self._meanings:
            declared = self._variables[name]
            if declared.space == "shared":
                self._meanings[name] = self.add_shared(declared)
            else:
                self._meanings[name] = Variable(declared.space, f"launch->variables[{len(self.linked)}]")
                self.linked.append(name)
            for token in (token for item in declared.initializer for token in item):
                self.look_up(token)
        return self._meanings.get(name)
