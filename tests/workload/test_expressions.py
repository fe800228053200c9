import pytest
from hypothesis import given
from hypothesis import strategies as st
from warplab.workload.expressions import Params, evaluate, evaluate_integer

_LEAVES = st.integers(-99, 99).map(lambda value: (f"({value})", value)) | st.just(("n", 12))
_OPERATIONS = {"+": int.__add__, "-": int.__sub__, "*": int.__mul__, "//": int.__floordiv__, "%": int.__mod__}


def _combine(trees):
    defined = st.tuples(trees, st.sampled_from(list(_OPERATIONS)), trees).filter(lambda t: t[2][1] != 0)
    return defined.map(lambda t: (f"({t[0][0]} {t[1]} {t[2][0]})", _OPERATIONS[t[1]](t[0][1], t[2][1])))


@given(st.recursive(_LEAVES, _combine, max_leaves=8))
def test_random_arithmetic(tree):
    assert evaluate(tree[0], {"n": 12}) == tree[1]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1e6", 10**6),
        ("64 KiB", 65536),
        ("1.5GB", 15 * 10**8),
        ("ceil_div(7, 2)", 4),
        ("max(1, 1 << 4)", 16),
        ("8 / 2", 4),
    ],
)
def test_sizes(text, value):
    assert evaluate_integer(text, {}) == value
    assert isinstance(evaluate(text, {}), int) == ("/" not in text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("__import__('os').getcwd()", "is not arithmetic"),
        ("n.real", "is not arithmetic"),
        ("2 ^ 4", "is not arithmetic"),
        ("9**9**9", "too large"),
        ("1 // 0", "by zero"),
        ("7 / 2", "not a whole number"),
        ("sise", "did you mean 'size'"),
        ("1 +", "neither a number nor arithmetic"),
        ("1+" * 1000 + "1", "may have 1000 characters"),
    ],
)
def test_anything_else_is_refused_with_its_cause(text, message):
    with pytest.raises(ValueError, match=message):
        evaluate_integer(text, {"n": 1, "size": 2})


def test_params_read_each_other_in_any_order_but_not_in_a_circle():
    assert dict(Params({"a": "b * 2", "b": "c + 1", "c": 2})) == {"a": 6, "b": 3, "c": 2}
    with pytest.raises(ValueError, match="a -> b -> a"):
        Params({"a": "b", "b": "a"})["a"]
