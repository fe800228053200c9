"""What a value is used for, and whether a loop is sure to end."""

from collections.abc import Callable, Iterator

from warplab.rewrite.clc.nodes import LOOPS, Node, Variable

_TESTS = ("<", "<=", ">", ">=", "==", "!=", "&&", "||", "!")
# A counted loop of more turns than this is still timed.
_MAX_UNTIMED_TURNS = 1024


def is_used(node: Node) -> bool:
    parent = node.parent
    if parent is None or (parent.kind == "cast" and parent.type.kind == "void"):
        return False
    if parent.kind == "block":
        return parent.children[-1] is node and parent.parent is not None and parent.parent.kind == "block_value"
    if parent.kind == "binary" and parent.word == ",":
        return parent.children[1] is node and is_used(parent)
    return parent.condition is node or parent.kind not in (*LOOPS, "if", "switch", "case", "label")


def _receiver(node: Node) -> Variable | None:
    """The private variable that the value goes straight into."""
    parent = node.parent
    if parent and parent.kind == "declarator":
        return parent.variable
    if parent and parent.word == "=" and parent.children[1] is node and parent.children[0].type.space == "private":
        return parent.children[0].variable
    return None


def only_decides(node: Node, follows_variables: bool = True) -> bool:
    parent = node.parent
    if parent is None:
        return False
    if parent.condition is node or (parent.kind in ("unary", "binary") and parent.word in _TESTS):
        return True
    if parent.kind == "cast" or (parent.kind == "binary" and parent.word == "&"):
        return only_decides(parent, follows_variables)
    variable = _receiver(node) if follows_variables else None
    reads = [use for use in variable.uses if not use.is_replaced] if variable else []
    return bool(reads) and all(only_decides(use, False) for use in reads)


def _exit_conditions(node: Node) -> Iterator[Node]:
    """Of the loops around the node."""
    for loop in node.ancestors():
        if loop.kind in LOOPS:
            yield loop.children[1]
            for branch in loop.walk():
                if branch.kind == "if" and any(inner.kind in ("break", "return", "goto") for inner in branch.walk()):
                    yield branch.children[0]
        elif loop.kind == "if" and any(map(may_not_end, (inner for inner in loop.walk() if inner.kind == "goto"))):
            yield loop.children[0]


def ends_a_loop(node: Node, callers: Callable[[Node], list[Node]]) -> bool:
    """Whether its value decides when a loop ends. `callers` gives the calls of the function that a node is in."""
    variables = {_receiver(outer) for outer in (node, *node.ancestors())} - {None}
    for condition in _exit_conditions(node):
        if any(inner is node or inner.variable in variables for inner in condition.walk()):
            return True
    is_returned = any(outer.kind == "return" for outer in node.ancestors())
    return is_returned and any(ends_a_loop(call, callers) for call in callers(node))


def label_of(goto: Node) -> Node:
    *_, body = goto.ancestors()
    return next(node for node in body.walk() if node.kind == "label" and node.word == goto.word)


def may_not_end(node: Node) -> bool:
    """Whether it is a loop that has to be timed, or a jump backwards."""
    if node.kind == "goto":
        return label_of(node).tokens.start < node.tokens.start
    return node.kind in LOOPS and node.children[1].number != 0 and not _is_short(node)


def _is_short(loop: Node) -> bool:
    """Whether it is `for (int i = 0; i < 16; i++)` or the like, and nothing else changes `i`."""
    start, condition, step, _ = loop.children
    if start.kind != "declaration" or len(start.children) != 1 or condition.word not in ("<", "<="):
        return False
    counter, first = start.children[0].variable, next((value.number for value in start.children[0].children), None)
    last = condition.children[1].number
    if counter is None or first is None or last is None or counter.type.scalar not in ("int", "uint", "long", "ulong"):
        return False
    changes = [use.parent for use in counter.uses if use.is_written or use.is_exposed]
    counts_up = changes == [step] and step.word.endswith("++") and condition.children[0].variable is counter
    return counts_up and 0 <= first <= last <= _MAX_UNTIMED_TURNS
