"""Lets a kernel with barriers run in a work-group that is larger than its own.

OpenCL wants the spare work-items at every barrier too. So they go through each statement that holds one, and skip all
else. A work-item that branches round a barrier does the same, until the place that it has noted in `warplab_waits`. A
loop turns while any work-item is in it.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby

from warplab.errors import Refusal
from warplab.rewrite.clc.c_types import describe
from warplab.rewrite.clc.document import BLOCK_PRAGMAS
from warplab.rewrite.clc.nodes import LOOPS, Node
from warplab.rewrite.clc.program import Function, Program
from warplab.rewrite.clc.tree import TreeBuilder
from warplab.rewrite.clc.whole_group import BARRIERS

_WAITS, _POLL, _RESULT = "warplab_waits", "warplab_poll", "warplab_result"
# The place of a work-item that is spare or has returned. Every other place is larger.
_OUTSIDE = 1


def admit_spare_items(program: Program) -> None:
    """The kernel takes two more parameters: whether the work-item is spare, and a `warplab_votes`.

    It moves text, and so must follow the edits that replace tokens.
    """
    waiting, trees = program.reaching(BARRIERS), TreeBuilder(program)
    for function in [*program.helpers, program.entry]:
        if function.name in waiting:
            program.make_ordinary(function)
            # Once its tests are optimized away, PoCL 7.1 may send all work-items down the first one's side of a branch.
            program.append_parameter(function, f"volatile uint {_WAITS}, warplab_votes *{_POLL}")
            if function.open_brace:
                _FunctionEditor(program, function, trees.body(function), waiting).edit()


def _go_to(node: Node, exit_number: int) -> str:
    return f"{_WAITS} = {_place(node, exit_number)}"


def _resume(node: Node, exit_number: int) -> str:
    return f"if ({_WAITS} == {_place(node, exit_number)}) {_WAITS} = 0;"


def _place(node: Node, exit_number: int) -> int:
    """0 is a statement's end, and 1 its `else` or the end of its turn."""
    return _OUTSIDE + 1 + 2 * node.tokens.start + exit_number


class _FunctionEditor:
    def __init__(self, program: Program, function: Function, body: Node, waiting: set[str]) -> None:
        self._program, self._document, self._function, self._body = program, program.document, function, body
        self._calls = [node for node in body.walk() if node.kind == "call" and node.word in waiting]
        # The nodes that all work-items go through.
        self._shared = {outer for call in self._calls for outer in (call, *call.ancestors())}
        self._has_result = describe(function.cursor.result_type).kind != "void"

    def edit(self) -> None:
        function, document = self._function, self._document
        if self._has_result:
            arguments = [*(cursor.spelling for cursor in function.cursor.get_arguments()), "0, 0"]
            call = f"{document.text([function.name_index])}({', '.join(arguments)})"
            document.insert_at_block_start(self._body.tokens.start, f"__typeof__({call}) {_RESULT} = {{0}};")
        self._block(self._body)
        document.insert_before(function.last, f"return {_RESULT};" * self._has_result)

    def _refusal(self, node: Node, construct: str) -> Refusal:
        cause = f"cannot bring spare work-items through {construct}; the kernels need work-groups of one size"
        return self._program.refusal(node.tokens.start, cause)

    def _last(self, statement: Node) -> int:
        if statement.kind == "block":
            return statement.tokens[-1]
        if statement.kind == "do":
            return self._document.find(";", self._last(statement.children[-1]) + 1)
        if statement.kind in (*LOOPS, "if", "switch", "case", "label"):
            return self._last(statement.children[-1])
        return self._document.find(";", statement.tokens.start)

    def _block(self, block: Node) -> None:
        first = block.tokens.start + 1
        while self._document.words[first].startswith(BLOCK_PRAGMAS):
            first += 1
        for is_shared, group in groupby(block.children, self._shared.__contains__):
            statements = list(group)
            for run in [[statement] for statement in statements] if is_shared else [statements]:
                self._together(run[0], first) if is_shared else self._alone(run, first)
                first = self._last(run[-1]) + 1

    def _body_of(self, statement: Node, first: int, after: str) -> None:
        self._document.insert_before(first, "{")
        self._together(statement, first) if statement in self._shared else self._alone([statement], first)
        self._document.insert_after(self._last(statement), f"{after} }}")

    def _alone(self, statements: Sequence[Node], first: int) -> None:
        """A jump, unlike a branch, leaves the declarations that it skips in scope."""
        document, skip = self._document, f"warplab_skip{first}"
        nodes = [node for statement in statements for node in statement.walk()]
        document.insert_before(first, f"if ({_WAITS}) goto {skip};")
        for node in nodes:
            start = node.tokens.start
            if node.kind == "goto" and not any(own.kind == "label" and own.word == node.word for own in nodes):
                raise self._refusal(node, "a `goto` past a barrier")
            if node.kind == "return":
                document.replace(start, "{" + f"{_RESULT} =" * self._has_result)
                document.replace(self._last(node), f"; {_WAITS} = {_OUTSIDE}; goto {skip}; }}")
            elif node.kind in ("break", "continue") and node.owner in self._shared:
                document.replace(start, f"{{ {_go_to(node.owner, node.kind == 'continue')}; goto {skip}")
                document.replace(start + 1, "; }")
        document.insert_after(self._last(statements[-1]), f"{skip}:;")

    def _together(self, statement: Node, first: int) -> None:
        """`first` is its first token, which may be a pragma or an attribute."""
        if statement.kind in ("switch", "case", "label"):
            raise self._refusal(statement, "a barrier in a `switch` or after a label")
        if statement.kind == "block":
            self._block(statement)
        elif statement.kind == "if":
            self._branch(statement, first)
        elif statement.kind in LOOPS:
            self._loop(statement, first)
        else:
            self._call_ahead(statement, first)
            self._alone([statement], first)

    def _branch(self, branch: Node, first: int) -> None:
        document, start = self._document, branch.tokens.start
        condition, then, *otherwise = branch.children
        self._call_ahead(condition, first)
        close = document.closing(start + 1)
        document.replace(start, f"if (!{_WAITS} && !")
        document.insert_after(close, f") {_go_to(branch, 1)};")
        leave = f"if (!{_WAITS}) {_go_to(branch, 0)};" * bool(otherwise)
        self._body_of(then, close + 1, f"{leave} {_resume(branch, 1)}")
        for arm in otherwise:
            document.delete([self._last(then) + 1])
            self._body_of(arm, self._last(then) + 2, _resume(branch, 0))

    def _loop(self, loop: Node, first: int) -> None:
        document, start = self._document, loop.tokens.start
        *heads, body = loop.children
        for head in self._shared.intersection(heads):
            raise self._refusal(head, "a barrier in the head of a loop")
        # No compiler can unroll it any more.
        document.delete(range(first, start))
        opening = self._last(body) + 2 if loop.kind == "do" else start + 1
        close = document.closing(opening)
        before, after = opening, close
        if loop.kind == "for":
            before = document.find(";", opening + 1)
            after = document.find(";", before + 1)
            document.replace(start, f"{{ if ({_WAITS}) goto warplab_skip{opening};")
            document.delete([opening])
            document.insert_after(before, f"warplab_skip{opening}:; for (;")
            if heads[2].tokens:
                document.insert_after(after, f"{_WAITS} ? (void)0 : (void)(")
                document.insert_before(close, ")")
        if not (loop.kind == "do" and heads[1].number == 0):
            document.insert_after(before, f"warplab_any({_POLL}, !{_WAITS} && ((" + "1" * (not heads[1].tokens))
            document.insert_before(after, f") || ({_go_to(loop, 0)}, 0)))")
        self._body_of(body, (start if loop.kind == "do" else close) + 1, _resume(loop, 1))
        document.insert_after(self._last(loop), _resume(loop, 0) + "}" * (loop.kind == "for"))

    def _call_ahead(self, node: Node, first: int) -> None:
        """Moves the calls that wait to before the statement, inner ones first."""
        document = self._document
        for call in sorted(filter(node.holds, self._calls), key=lambda call: call.tokens.stop):
            if any(_may_depend(inner) for inner in (call, *call.ancestors()) if node.holds(inner)):
                raise self._refusal(call, f"a call of `{call.word}` that depends on the rest of its statement")
            arguments = [*self._arguments(call), *[_WAITS, _POLL] * call.calls_helper]
            text = f"{document.text([call.tokens.start])}({', '.join(arguments)})"
            name = "(void)0" if call.type.kind == "void" else f"warplab_value{call.tokens.start}"
            document.insert_before(first, f"__typeof__({text}) {name} = " * (call.type.kind != "void") + f"{text};")
            document.delete(call.tokens)
            document.replace(call.tokens.start, name)

    def _arguments(self, call: Node) -> Iterator[str]:
        """A work-item that waits may read no memory for them, and has not set its variables."""
        start = call.tokens.start + 2
        for argument in call.children:
            stop = call.tokens[-1] if argument is call.children[-1] else self._document.find(",", start)
            text, start = self._document.text(range(start, stop)), stop + 1
            if argument.is_constant or _only_names(argument):
                yield text
            elif not call.calls_helper:
                # Every work-item must give a barrier the same flags.
                yield "CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE" if argument is call.children[0] else text
            elif argument.type.kind == "opaque":
                raise self._refusal(argument, f"this argument of `{call.word}`")
            else:
                zero = f"(__typeof__(((void)0, {text}))){{0}}"
                yield f"{_WAITS} ? {zero} : ({text})"


def _only_names(node: Node) -> bool:
    """Whether it is a variable's address, or an image or the like."""
    if (node.kind, node.word) == ("unary", "&"):
        return node.children[0].kind == "variable"
    return node.kind == "variable" and node.type.kind in ("array", "opaque")


def _may_depend(node: Node) -> bool:
    """Whether something beside it must be evaluated first."""
    parent = node.parent
    if parent is None or node.kind == "block_value":
        return node.kind == "block_value"
    is_ordered = parent.kind in ("conditional", "declaration") or parent.word in ("&&", "||", ",", "?:")
    return is_ordered and node is not parent.children[0]
