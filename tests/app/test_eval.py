"""Fused expressions against NumPy, and against the separate calls. Python parses the references."""

import ast
import ctypes as c
import os

import numpy as np
import pytest
from libcleave import CleaveError, variables
from numbers_for_tests import NUMBERS, assert_equal_numbers, edge_values, operand, random_layout

OPERATORS = {
    **{"+": "add", "-": "subtract", "*": "multiply", "/": "divide", "//": "floor_divide"},
    **{"%": "remainder", "**": "pow", "&": "bitwise_and", "|": "bitwise_or", "^": "bitwise_xor"},
    **{"<<": "bitwise_left_shift", ">>": "bitwise_right_shift"},
    **{"<": "less", "<=": "less_equal", "==": "equal", "!=": "not_equal", ">": "greater"},
}
PREFIXES = {"-": "negative", "~": "invert", "+": "positive"}
FUNCTIONS = {"abs": 1, "sqrt": 1, "exp": 1, "sin": 1, "round": 1, "isnan": 1, "real": 1}
FUNCTIONS |= {"minimum": 2, "hypot": 2, "where": 3, "clip": 3}
CASTS = ["bool", "int8", "uint16", "int64", "float16", "float32", "complex128"]
SCALARS = [True, 0, 1, 2, 3, -1, 300, 0.5, -2.5, 1.5j]
TRIALS = int(os.environ.get("CLEAVE_EVAL_TRIALS", "120"))


@pytest.fixture(autouse=True)
def _quiet_numpy():
    with np.errstate(all="ignore"):
        yield


def numpys(text, arrays):
    casts = {name: lambda x, name=name: np.asarray(x).astype(name) for name in CASTS}
    return eval(text, vars(np) | casts | {"norm": np.linalg.vector_norm}, arrays)


def fused(runtime, text, views):
    return runtime.numpy(runtime.output("eval", text, *variables(views), None))


def random_tree(rng, depth):
    """A name, or a function or operator and its operands, of which at least one is no scalar."""
    if depth == 0:
        return str(rng.choice(list("abcd")))
    kinds = [OPERATORS] * 4 + [PREFIXES, FUNCTIONS, FUNCTIONS, CASTS]
    kind = kinds[rng.integers(len(kinds))]
    name = str(rng.choice(list(kind)))
    count = 2 if kind is OPERATORS else FUNCTIONS.get(name, 1)
    kept = rng.integers(count)
    return name, [
        SCALARS[rng.integers(len(SCALARS))]
        if k != kept and rng.random() < 0.4
        else random_tree(rng, depth - 1 if k == kept else rng.integers(depth))
        for k in range(count)
    ]


def spelled(tree):
    if not isinstance(tree, tuple):
        return f"({tree})"
    name, operands = tree[0], [spelled(each) for each in tree[1]]
    if name in OPERATORS and len(operands) == 2:
        return f"({name.join(operands)})"
    return f"({name}({', '.join(operands)}))"


def separately(runtime, tree, views):
    if not isinstance(tree, tuple):
        return views[tree] if isinstance(tree, str) else operand(runtime, tree)
    name, operands = tree[0], [separately(runtime, each, views) for each in tree[1]]
    if name in CASTS:
        return runtime.output("cast", *operands, runtime.dtype(name), None)
    name = (OPERATORS if len(operands) == 2 else PREFIXES).get(name, name)
    return runtime.output(name, *operands, None)


def random_view(runtime, rng, shape):
    """Of a shape that broadcasts to `shape`."""
    own = [1 if rng.random() < 0.2 else length for length in shape][rng.integers(3) // 2 :]
    dtype = np.dtype(rng.choice(NUMBERS))
    pool = edge_values(rng, dtype)
    values = rng.choice(np.abs(pool[pool > -3]) if dtype.kind == "i" else pool, own)
    if rng.random() < 0.3:
        values = np.asfortranarray(values)
    view = runtime.array(values, **random_layout(rng, len(own)))
    return runtime.view("index", view, str(rng.choice([":", ":", "::-1", "..., ::-1"])))


def outcome(runtime, make):
    """The result, or the status with which it is refused or fails."""
    try:
        view = make()
        runtime.call("wait", runtime.handle)
        return runtime.numpy(view)
    except CleaveError as error:
        runtime.raw(c.c_int, "wait", runtime.handle)
        return error.status


def test_the_bits_are_those_of_the_separate_calls(runtime, rng):
    compared = 0
    for trial in range(TRIALS):
        if trial % 10 == 0:
            shape = [(37, 41), (3, 1500), (700, 3)][trial // 10 % 3]
            views = {name: random_view(runtime, rng, shape) for name in "abcd"}
        tree = random_tree(rng, rng.integers(1, 5))
        text = ast.unparse(ast.parse(spelled(tree)))  # with only the brackets that Python needs
        expected = outcome(runtime, lambda t=tree, v=views: separately(runtime, t, v))
        actual = outcome(
            runtime, lambda t=text, v=views: runtime.output("eval", t, *variables(v), None)
        )
        if isinstance(expected, int) or isinstance(actual, int):
            assert actual is expected, text
            continue
        compared += 1
        try:
            assert_equal_numbers(actual, expected)
        except AssertionError as error:
            raise AssertionError(text) from error
    assert compared > TRIALS // 4


@pytest.mark.parametrize(
    "text",
    [
        "-x**2 + 2**-1 * x - 10**-3 / x // 0.25 % 3",
        "x * (1 / 3) + 1_0.5e-1 - .5 + 2. * pi - e",
        "x * sqrt(2)",  # a function's result is not weak
        "x * 2**0.5 + (1 - 2j)",
        "i << 2 | i >> 1 & 0b11 ^ ~i + 0o7 * 0x_A",
        "i + (7 // -2) * (7 % -2) - (True + True) + (-5 >> 1) + (2**70 >> 68) + (3 > 2)",
        "uint16(i) + int8(3) + (i != 1) * (True & False)",
        "(i > -(2**63)) & (i < 2**64 - 1) | (x == nan) | (x >= inf)",
        "absolute(mod(power(i, 2), 5)) + left_shift(i, 1) + conjugate(true_divide(i, 4))",
        "where(i, x, 1) + i ** (i * i % 3)",
        "sum(i * i)",
        "prod(i % 3 + 1, 0)",
        "max(abs(x - i), axis=(0, 2), keepdims=True)",
        "argmin(x * i, axis=-1)",
        "count_nonzero(x > i, axis=None)",
        "any(x > 2, axis=1)",
        "all(i + 9, axis=())",
        "mean(i * 0.5, axis=(1, 2))",
        "var(i - 1, axis=3, ddof=2)",
        "norm(i + 1, axis=(0, 2))",
    ],
)
def test_the_meaning_is_numpys(start_runtime, rng, text):
    arrays = {"x": rng.normal(0, 3, (3, 4, 4)).astype("f4"), "i": rng.integers(-9, 9, (2, 1, 1, 4))}
    arrays["i"] = arrays["i"].astype("i2")
    runtime = start_runtime("emu:3")
    actual = fused(runtime, text, {name: runtime.array(each) for name, each in arrays.items()})
    expected = numpys(text, arrays)
    if text.startswith(("var", "norm")):  # NumPy adds in another order
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
        np.testing.assert_allclose(actual, expected, 1e-14)
    else:
        assert_equal_numbers(actual, expected)


def test_a_reduction_has_the_bits_of_that_of_the_stored_values(runtime, rng):
    shapes = {"x": (70, 300), "y": (300,)}
    views = {n: runtime.array(rng.normal(size=s).astype("f4"), parts=3) for n, s in shapes.items()}
    views["s"] = runtime.output("eval", "x * y - 1", *variables(views), None)
    for call in ("sum({})", "mean({}, 0)", "std({}, 1)", "norm({})", "argmax({})"):
        expected = fused(runtime, call.format("s"), views)
        assert_equal_numbers(fused(runtime, call.format("x * y - 1"), views), expected)
    assert_equal_numbers(
        fused(runtime, "sum(s, 1)", views),
        runtime.numpy(runtime.output("reduce", views["s"], 1, 1, None)),
    )


def test_the_output_may_be_an_input_or_overlap_one(runtime):
    values = np.arange(5000.0)
    x = runtime.array(values, parts=3)
    views = {"x": x, "y": runtime.view("index", x, "::-1"), "k": operand(runtime, 3)}
    runtime.call("eval", c.byref(x), "k * x - y * x", *variables(views), None)
    assert_equal_numbers(runtime.numpy(x), 3 * values - values[::-1] * values)


def test_an_output_beyond_the_caches_is_whole_at_any_alignment(start_runtime, monkeypatch):
    monkeypatch.setenv("CLEAVE_WORKERS", "1")  # so that one task has it all
    runtime, values = start_runtime("host"), np.resize(np.arange(251, dtype="u1"), 9_000_001)
    x, whole = runtime.array(values), runtime.array(np.zeros_like(values))
    expected = np.zeros_like(values)
    for first in (0, 3, 4):
        out, part = (runtime.view("index", each, f"{first}:-2") for each in (whole, x))
        runtime.call("eval", c.byref(out), f"x * x + {first}", *variables({"x": part}), None)
        expected[first:-2] = values[first:-2] ** 2 + first
        assert np.array_equal(runtime.numpy(whole), expected)


def test_many_results_are_kept_at_once_up_to_the_limit(start_runtime, rng):
    runtime = start_runtime("host")
    arrays = {f"x{k}": rng.normal(size=1400).view("c16") for k in range(11)}
    views = {name: runtime.array(each) for name, each in arrays.items()}
    parts = [f"{function}({name})" for name in arrays for function in ("-", "conj", "imag")]
    fitting, too_many = (f"({'+'.join(p)}) - ({'-'.join(p)})" for p in (parts[:30], parts))
    assert_equal_numbers(fused(runtime, fitting, views), numpys(fitting, arrays))
    with pytest.raises(CleaveError, match="at most 32 results"):
        fused(runtime, too_many, views)


def test_a_function_of_scalars_fills_an_existing_output(start_runtime):
    runtime = start_runtime("host")
    out = runtime.empty((3,), "f4")
    runtime.call("eval", c.byref(out), "sqrt(1 / 4) + 1", None, 0, None)
    assert_equal_numbers(runtime.numpy(out), np.full(3, 1.5, "f4"))


def named(cleave, arrays):
    return [f"{name}={cleave.save(values)}" for name, values in arrays.items()]


def test_the_command(cleave, rng):
    arrays = {"a": rng.normal(size=(40, 50)), "b": rng.integers(0, 9, 50, "u1")}
    for text in ("-a * b + where(a > 0, sqrt(a), 1)", "max(abs(a - b), axis=0)"):
        actual = cleave.result("eval", text, *named(cleave, arrays), "--device-memory", "16K")
        assert_equal_numbers(actual, numpys(text, arrays))


@pytest.fixture(params=["off", "always"])
def _jit(request, monkeypatch):
    monkeypatch.setenv("CLEAVE_JIT", request.param)
    monkeypatch.setenv("CLEAVE_JIT_CACHE", "")


@pytest.mark.parametrize("node", [(1, 1)], indirect=True)
def test_a_gpu_reads_sixteen_arrays_in_one_kernel(_jit, node, cleave_host, rng):
    arrays = {f"x{k}": rng.integers(0, 9, (24, 20)).astype(NUMBERS[k % 13]) for k in range(16)}
    arrays["x3"] = np.asfortranarray(arrays["x3"])
    text = " + ".join(f"{k} * x{k} * x{k + 1}" for k in range(0, 16, 2))
    actual, counts = node.result_and_counts("eval", text, *named(cleave_host, arrays))
    assert_equal_numbers(actual, numpys(text, arrays))
    assert counts["launches"] == 1


@pytest.mark.parametrize(
    ("words", "says"),
    [
        (["a +* 2", "a=x.npy"], "at position 4 of the expression, '* 2'"),
        (["a + b", "a=x.npy"], "no variable 'b'"),
        (["a", "x.npy"], "'x.npy' is not NAME=FILE"),
        (["a", "a=x.npy", "a=x.npy"], "already taken"),
        (["a", "a="], "is empty"),
        (["a"], "NAME=FILE... is missing"),
        (["a", *(f"a{k}=x.npy" for k in range(99))], "32 names"),
        (["a", "a=x.npy", "--stats", "x.npy"], "the same file"),
    ],
)
def test_wrong_usage(cleave_host, tmp_path, words, says):
    np.save(tmp_path / "x.npy", np.arange(3))
    cleave_host.fails("eval", *words, "-o", "out.npy", status=2, says=says)
