"""Writes the calls of built-in functions that reach memory or order it."""

import re
from collections.abc import Callable
from dataclasses import replace

from warplab.instrument.check.opencl import non_finite, roles
from warplab.instrument.check.opencl.accesses import Access
from warplab.instrument.check.opencl.places import Place, pointed_to
from warplab.instrument.check.opencl.scope import ITEM, THREAD, Scope, block_value
from warplab.rewrite.clc.nodes import Node

_VECTOR = re.compile(r"v(load|store)(a?)(_half)?(\d*)(_rt[ezpn])?")
_SUM = re.compile(r"atom(ic)?_(fetch_)?(add|sub|inc|dec)(_explicit)?")
_REPLACES = re.compile(r"atom(ic)?_(xchg|exchange|store|flag_clear)(_explicit)?")
# From OpenCL 2.0. Unless they are given an order, they are fences as well.
_ORDERED = re.compile(r"atomic_(fetch|store|exchange|compare|flag)\w*")
_NOT_RELEASING = ("memory_order_relaxed", "memory_order_acquire")
_HARMLESS = re.compile(r"printf|prefetch|to_(global|local|private)|get_fence|__builtin_(prefetch|assume\w*|expect)")


def _arguments(scope: Scope, call: Node, setup: list[str], pointers: list[int]) -> tuple[list[str], list[Place]]:
    """Evaluates them in order. Those at `pointers` become places."""
    texts, places = [], []
    for index, argument in enumerate(call.children):
        if index in pointers:
            place = pointed_to(scope, call, argument)
            assert place.pointer
            setup += place.setup
            places.append(replace(place, setup=[]))
            texts.append(place.pointer.text)
        else:
            texts.append(scope.value(argument) if argument.is_constant else scope.hold(argument, setup).text)
    return texts, places


def _vector(scope: Scope, call: Node) -> str:
    match, setup = _VECTOR.fullmatch(call.word), list[str]()
    assert match
    texts, [place] = _arguments(scope, call, setup, [len(call.children) - 1])
    lanes, size = int(match[4] or 1), place.type.nbytes
    stride = size * (4 if match[2] and lanes == 3 else lanes)
    c_type = call.type if match[1] == "load" else call.children[0].converted
    place = replace(place, type=c_type, nbytes=lanes * size, steps=[f"(long)({texts[-2]}) * {stride}"])
    access = Access(scope, replace(place, alignment=str(stride if match[2] else size)), setup)
    name, text = scope.fresh("value"), f"{call.word}({', '.join(texts)})"
    if match[1] == "load":
        allowed = access.allows(access.site("load"))
        return block_value([*setup, f"{c_type.name} {name} = 0; if ({allowed}) {{ {access.load(name, text)} }}"], name)
    stored = access.store(name, f"{text};")
    if match[3] and scope.checks.non_finite:
        result = replace(c_type, scalar="float", name="float" + match[4])
        back = f"{result.name} {name}_half = vload{match[2]}_half{match[4]}({texts[1]}, {texts[2]});"
        stored += back + non_finite.test(scope, call.tokens.start, (result, f"{name}_half"), [(c_type, name)])
    allowed = access.allows(access.site("store"))
    return block_value([*setup, f"{c_type.name} {name} = {texts[0]}; if ({allowed}) {{ {stored} }}"])


def _release_fence(scope: Scope, order: str, reach: str) -> str:
    """A statement, for an order and a scope of OpenCL 2.0."""
    if order in _NOT_RELEASING:
        return ""
    scope.catalog.has_fences = True
    releases = " && ".join(f"({order}) != {name}" for name in _NOT_RELEASING)
    nearby = f"({reach}) == memory_scope_work_group" if reach else "0"
    return f"if ({releases}) warplab_item_fence({THREAD}, !({nearby}));"


def _atomic(scope: Scope, call: Node) -> str:
    setup: list[str] = []
    compares = "compare_exchange" in call.word
    texts, [place, *expected] = _arguments(scope, call, setup, [0, 1] if compares else [0])
    has_result, name = call.type.kind != "void", scope.fresh("value")
    c_type = call.type if has_result and call.type.nbytes == place.type.nbytes else place.type
    access = Access(scope, replace(place, type=c_type, alignment=str(place.type.nbytes)), setup)
    if call.word == "atomic_init":
        site = access.site("store")
        text = f"{access.touch(site, ['STORE'])} atomic_init({', '.join(texts)});"
        return block_value([*setup, f"if ({access.allows(site)}) {{ {text} }}"])
    site = access.site("atomic", is_conditional=not _SUM.fullmatch(call.word))
    conditions, fence = [access.allows(site)], ""
    for other in expected:
        conditions.append((old := Access(scope, other, setup)).allows(old.site("store")))
    if _ORDERED.fullmatch(call.word):
        orders = texts[3 if compares else 1 if "flag" in call.word else 2 :]
        reach = orders[1 + compares] if len(orders) > 1 + compares else ""
        fence = _release_fence(scope, orders[0] if orders else "memory_order_seq_cst", reach)
    steps = [
        access.touch(site, ["ATOMIC", "REPLACES"] if _REPLACES.fullmatch(call.word) else ["ATOMIC"]),
        fence,
        "" if call.word.startswith("atomic_load") else access.order("release"),
        f"{name} = " * has_result + f"{call.word}({', '.join(texts)});",
        access.order("acquire") if has_result and roles.is_used(call) else "",
        access.watch(site, name) if has_result else "",
    ]
    setup += [f"{call.type.name} {name} = 0;"] * has_result
    setup.append(f"if ({' && '.join(conditions)}) {{ {' '.join(steps)} }}")
    return block_value(setup, name) if has_result else block_value(setup)


def _second_result(scope: Scope, call: Node) -> str:
    setup: list[str] = []
    texts, [place] = _arguments(scope, call, setup, [len(call.children) - 1])
    access, first, second = Access(scope, place, setup), scope.fresh("value"), scope.fresh("value")
    operands = [(child.type, text) for child, text in zip(call.children, texts, strict=True) if not child.is_constant]
    setup += [
        f"{place.type.name} {second};",
        f"{scope.type_of(call)} {first} = {call.word}({', '.join(texts[:-1])}, &{second});",
        non_finite.test(scope, call.tokens.start, (call.type, first), operands),
        f"if ({access.allows(access.site('store'))}) {{ {access.store(second)} }}",
    ]
    return block_value(setup, first)


def _fence(scope: Scope, call: Node) -> str:
    setup: list[str] = []
    texts, _ = _arguments(scope, call, setup, [])
    if call.word == "atomic_work_item_fence":
        setup.append(_release_fence(scope, texts[1], texts[2]))
    else:
        scope.catalog.has_fences = True
        setup.append(f"warplab_item_fence({THREAD}, (({texts[0]}) & CLK_GLOBAL_MEM_FENCE) != 0);")
    return block_value(setup, f"{call.word}({', '.join(texts)})")


def _sub_group_barrier(scope: Scope, call: Node) -> str:
    scope.catalog.has_fences = True
    where = f"{THREAD}, 0, 4 * get_sub_group_id()"
    steps = [f"warplab_item_fence({THREAD}, 0); warplab_item_release({where});"]
    steps.append(f"{scope.splice(call.tokens, call.children, scope.value)}; warplab_item_acquire({where});")
    return block_value(steps)


def _meeting(scope: Scope, call: Node, flags: str) -> str:
    return f"warplab_meet({ITEM}, {scope.site(call.tokens.start, 'barrier')}, {scope.waits}, {flags})"


def _barrier(scope: Scope, call: Node) -> str:
    return _meeting(scope, call, f"({scope.value(call.children[0])})")


def _wait(scope: Scope, call: Node) -> str:
    """The copies were done when they were asked for; every work-item may now use what the others copied."""
    evaluated = [f"(void)({scope.value(argument)});" for argument in call.children]
    return block_value(evaluated, _meeting(scope, call, "CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE"))


def _collective(scope: Scope, call: Node) -> str:
    return f"({_meeting(scope, call, '0')}, {scope.splice(call.tokens, call.children, scope.value)})"


def _copy(scope: Scope, call: Node) -> str:
    """The work-items share the elements among them."""
    setup: list[str] = []
    texts, places = _arguments(scope, call, setup, [0, 1])
    index, name, event, steps = scope.fresh("index"), scope.fresh("value"), scope.fresh("event"), list[str]()
    for side, place in enumerate(places):
        assert place.pointer
        element = f"{index} * (long)({texts[3]})" if "strided" in call.word and place.space != "shared" else index
        places[side] = replace(place, lvalue=f"{place.pointer.text}[{element}]", steps=[f"{element} * {place.size}"])
    if places[0].type.scalar == "half":
        raise scope.survey.program.refusal(call.tokens.start, "cannot check an asynchronous copy of `half` values")
    target, source = (Access(scope, place, steps) for place in places)
    steps.append(f"{places[0].type_name} {name} = 0;")
    steps.append(f"if ({source.allows(source.site('load'))}) {{ {source.load(name)} }}")
    steps.append(f"if ({target.allows(target.site('store'))}) {{ {target.store(name)} }}")
    # Not the element that a work-item is likely to use itself: that would hide a missing barrier or wait.
    first = f"({THREAD}->local_id + 1) % warplab_group_size()"
    turns = f"long {index} = {first}; {index} < (long)({texts[2]}); {index} += warplab_group_size()"
    setup.append(f"{_meeting(scope, call, '0')}; if (!{scope.waits}) for ({turns}) {{ {' '.join(steps)} }}")
    return block_value([*setup, f"event_t {event} = {texts[-1]};"], event)


_WRITERS: list[tuple[str, Callable[[Scope, Node], str]]] = [
    (_VECTOR.pattern, _vector),
    (r"(write_)?mem_fence|atomic_work_item_fence", _fence),
    (r"atom(ic)?_\w+", _atomic),
    (r"fract|frexp|lgamma_r|modf|remquo|sincos", _second_result),
    (r"(work_group_)?barrier", _barrier),
    (r"sub_group_barrier", _sub_group_barrier),
    (r"wait_group_events", _wait),
    (r"async_work_group(_strided)?_copy", _copy),
    (r"work_group_\w+", _collective),
]


def write(scope: Scope, call: Node) -> str:
    for pattern, writer in _WRITERS:
        if re.fullmatch(pattern, call.word):
            return writer(scope, call)
    if re.fullmatch(r"(read|write)_image\w+", call.word):
        scope.cannot_check(call, "accesses of an image")
    elif any(child.type.is_address for child in call.children) and not _HARMLESS.fullmatch(call.word):
        scope.cannot_check(call, f"what {call.word} does through a pointer")
        scope.catalog.has_unseen_writes = True
    return scope.splice(call.tokens, call.children, scope.value)
