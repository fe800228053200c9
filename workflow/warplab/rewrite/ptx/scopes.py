"""What a name stands for where braces, as around inline assembly, declare names of their own."""

import re
from collections import ChainMap, defaultdict
from collections.abc import Iterator, Sequence
from itertools import count
from string import digits

from warplab.rewrite.ptx.opcodes import SPECIAL_REGISTER
from warplab.rewrite.ptx.syntax import Brace, Directive, Function, Label, Module, Statement, rename_in

# The place of a function's own scope, which has no brace.
_TOP = -1


def separate_names(module: Module) -> None:
    """Renames what hides another name, and labels and variables that repeat one, so that no edit need mind scopes.

    Registers and call parameters may still share a name between scopes that follow each other: no value passes there.
    """
    module.items = [own for item in module.items for own in (_apart(item) if isinstance(item, Directive) else [item])]
    outer = {
        name for item in module.items for name in (item.declared_names if isinstance(item, Directive) else [item.name])
    }
    renamer = _Renamer(outer)
    for function in module.functions:
        function.body = list(renamer.body_of(function))


def register_bits(function: Function, position: int, name: str) -> int | None:
    """Of a register that the statement at `position` names. None for a number, a variable or a predicate."""
    for statement in reversed([*function.params, *(function.body or [])[:position]]):
        if isinstance(statement, Directive) and _keys_of(name).intersection(_declared(statement)):
            return statement.scalar_type[1] if statement.has(".reg") and statement.scalar_type else None
    returned = re.search(rf"\.reg ?\.[busf](\d+) {re.escape(name)} ", " ".join(function.head))
    return int(returned[1]) if returned else None


def undeclared_registers(function: Function) -> set[str]:
    """The special registers that it reads, and perhaps variables of the module."""
    directives = (own for own in (*function.params, *(function.body or [])) if isinstance(own, Directive))
    declared = {*function.head, *(key for directive in directives for key in _declared(directive))}
    names = {token.partition(".")[0] for code in function.instructions for token in code.tokens if token[0] == "%"}
    return {name for name in names - {"%"} if not _keys_of(name) & declared}


def _keys_of(name: str) -> set[str]:
    """What a declaration of it may be listed as."""
    return {name, name.rstrip(digits) + "<"} if name[-1] in digits else {name}


def _declared(directive: Directive) -> dict[str, int]:
    """Each name, with 0; and for a family such as `%r<9>`, `%r<` with its size."""
    found: dict[str, int] = {}
    for name in directive.declared_names:
        after = directive.tokens[directive.tokens.index(name) + 1 :]
        found |= {name + "<": int(after[1], 0)} if after[:1] == ("<",) else {name: 0}
    return found


def _apart(directive: Directive) -> list[Directive]:
    """A declaration of each variable by itself."""
    if not directive.declared_names or "," not in directive.tokens or directive.has(".reg", ".param"):
        return [directive]
    start = directive.tokens.index(directive.declared_names[0])
    parts: list[list[str]] = [[]]
    depth = 0
    for token in directive.tokens[start:-1]:
        depth += (token in ("{", "(")) - (token in ("}", ")"))
        if token == "," and not depth:
            parts.append([])
        else:
            parts[-1].append(token)
    return [Directive((*directive.tokens[:start], *part, ";")) for part in parts]


def _labels_by_scope(body: Sequence[Statement]) -> dict[int, list[str]]:
    labels: dict[int, list[str]] = defaultdict(list)
    scopes = [_TOP]
    for position, statement in enumerate(body):
        if isinstance(statement, Brace):
            scopes = [*scopes, position] if statement.text == "{" else scopes[:-1]
        elif isinstance(statement, Label):
            labels[scopes[-1]].append(statement.name)
    return labels


class _Renamer:
    """A label holds in all of its scope, and any other name from its declaration on."""

    def __init__(self, outer: set[str]) -> None:
        self._outer = outer
        self._variables: set[str] = set()
        self._numbers = count()

    def body_of(self, function: Function) -> Iterator[Statement]:
        labels = _labels_by_scope(function.body or [])
        self._labels = set(labels[_TOP])
        formals = [*function.head, *(name for param in function.params for name in param.declared_names)]
        self._visible = [{*formals, *self._labels}]
        self._names: ChainMap[str, str] = ChainMap()
        for position, statement in enumerate(function.body or []):
            if isinstance(statement, Directive):
                yield from map(self._declare, _apart(statement))
                continue
            if isinstance(statement, Brace) and statement.text == "{":
                self._enter(labels[position])
            elif isinstance(statement, Brace):
                self._visible, self._names = self._visible[:-1], self._names.parents
            yield rename_in(statement, self._names) if self._names else statement

    def _enter(self, labels: Sequence[str]) -> None:
        repeated = {name: self._fresh(name) for name in labels if name in self._labels or self._hides(name)}
        self._labels.update(labels, repeated.values())
        self._visible.append(set(labels))
        self._names = self._names.new_child(repeated)

    def _declare(self, directive: Directive) -> Directive:
        own: dict[str, str] = {}
        for key, size in _declared(directive).items():
            name, is_variable = key.removesuffix("<"), not directive.has(".reg", ".param")
            if self._hides(key) or (is_variable and name in self._variables):
                new = own[name] = self._fresh(name)
                self._names.update({f"{name}{lane}": f"{new}{lane}" for lane in range(size)} or {name: new})
            self._visible[-1].add(key)
            self._variables.update([own.get(name, name)] * is_variable)
        renamed = rename_in(directive, own if directive.declared_names else self._names)
        assert isinstance(renamed, Directive)
        return renamed

    def _hides(self, key: str) -> bool:
        scopes = (self._outer, *self._visible)
        if key.endswith("<"):
            return any(key in _keys_of(name) for scope in scopes for name in scope if name.startswith(key[:-1]))
        return bool(SPECIAL_REGISTER.fullmatch(key)) or any(not _keys_of(key).isdisjoint(scope) for scope in scopes)

    def _fresh(self, name: str) -> str:
        """The text may have been through here before."""
        names = (f"{name}${number}$" for number in self._numbers)
        return next(new for new in names if not (new in self._labels or self._hides(new) or self._hides(new + "<")))
