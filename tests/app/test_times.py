"""Datetimes and time spans against NumPy's: in the library, and through the command."""

import ctypes as c
import itertools

import numpy as np
import pytest
from compare import assert_same
from libcleave import INVALID, CleaveError
from numbers_for_tests import NUMBERS, operand, random_layout

NAT = -(2**63)
BASES = ["Y", "M", "W", "D", "h", "m", "s", "ms", "us", "ns", "ps", "fs", "as"]
UNITS = [f"[{unit}]" for unit in (*BASES, "2Y", "9M", "21D", "7h", "45s", "10ms")]
SOME_UNITS = ["", "[Y]", "[9M]", "[W]", "[21D]", "[45s]", "[ms]", "[ps]"]
SOME_TIMES = [kind + unit for kind in ("M8", "m8") for unit in SOME_UNITS]
COMPARISONS = ["equal", "not_equal", "less", "less_equal", "greater", "greater_equal"]
EXTREMES = {"min": 3, "max": 4, "argmin": 6, "argmax": 7}
ALL_AXES = -(2**31)


def times(counts, dtype):
    """NumPy knows no date without a unit, except NaT."""
    return np.array([NAT] * len(counts) if dtype == "M8" else counts, "i8").view(dtype)


def few(dtype):
    """Few enough of any unit that no other overflows in NumPy's calendar."""
    if np.dtype(dtype).kind in "mM":
        return times([NAT, -7, -1, 0, 1, 2, 13], dtype)
    return np.array([0, 1, 13, -7]).astype(dtype)


def check(runtime, expect, name, *arguments):
    """Both refuse, or both give the same."""
    try:
        expected = expect()
    except (TypeError, OverflowError, ValueError):
        with pytest.raises(CleaveError) as refusal:
            runtime.output(name, *arguments, None)
        assert refusal.value.status == INVALID
        return
    out = runtime.output(name, *arguments, None)
    assert_same(runtime.numpy(out), expected)
    runtime.call("array_destroy", out)


@pytest.fixture
def host(start_runtime):
    return start_runtime("host")


@pytest.mark.parametrize("name", ["add", "subtract", "minimum", "maximum", *COMPARISONS, "where"])
def test_every_pair_of_kinds_and_units(host, name):
    arrays = [
        (few(dtype), host.array(few(dtype))) for dtype in (*SOME_TIMES, "?", "i1", "u8", "f8")
    ]
    for (a, a_view), (b, b_view) in itertools.product(arrays, arrays):
        kinds = {a.dtype.kind, b.dtype.kind}
        if not kinds & {"m", "M"} or (name == "where" and kinds == {"m", "M"}):
            continue
        inputs, views = [a[:, None], b], [host.view("index", a_view, ":, None"), b_view]
        if name == "where":
            inputs, views = [b, *inputs], [b_view, *views]
        check(host, lambda inputs=inputs: getattr(np, name)(*inputs), name, *views)


def test_scalars_signs_and_the_ends_of_the_range(host):
    for dtype in ("M8[s]", "m8[s]"):
        values = times([NAT, NAT + 1, -1, 0, 5, 2**63 - 1], dtype)
        view = host.array(values)
        for name in ("negative", "abs", "sqrt", "invert"):
            check(host, lambda name=name, values=values: getattr(np, name)(values), name, view)
        for name in ("add", "subtract", "maximum", "minimum", "less", "bitwise_and"):
            others = [(each, operand(host, each)) for each in (True, 5, -1, NAT, 2**63, 0.5)]
            others.append((values[:, None], host.view("index", view, ":, None")))
            for other in others:
                for pair in itertools.permutations([(values, view), other]):
                    inputs, views = zip(*pair, strict=True)
                    check(host, lambda n=name, i=inputs: getattr(np, n)(*i), name, *views)


def test_casts_between_every_pair_of_units(host, rng):
    for kind, source in itertools.product(["M8", "m8"], ["", *UNITS]):
        # Counts that nanoseconds can hold.
        most = 20 if source in ("[Y]", "[2Y]", "[M]", "[9M]") else 4000
        values = times([NAT, -1, 0, 1, *rng.integers(-most, most, 30)], kind + source)
        view = host.array(values)
        for target in [kind + unit for unit in ("", *UNITS)] + [kind.swapcase() + "[ms]"]:
            if {kind + source, target} in ({"m8[2Y]", "m8[ns]"}, {"m8[9M]", "m8[ns]"}):
                continue  # NumPy's factor overflows; tests/suite/times.c has the right value
            check(host, lambda v=values, t=target: v.astype(t), "cast", view, host.dtype(target))


def test_the_calendar_over_a_whole_cycle_and_far_from_it(runtime, rng):
    far = rng.integers(-(2**50), 2**50, 1000)
    for values, targets in [
        (times([*range(-100_000, 60_000), *far], "M8[D]"), ["M8[M]", "M8[Y]"]),
        (times([*range(-5000, 5000), *far], "M8[M]"), ["M8[D]", "M8[W]"]),
        (times(rng.integers(-(2**62), 2**62, 1000), "M8[ns]"), ["M8[5M]", "M8[7h]"]),
    ]:
        view = runtime.array(values, parts=3)
        for target in targets:
            out = runtime.output("cast", view, runtime.dtype(target), None)
            assert_same(runtime.numpy(out), values.astype(target))


@pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore::numpy.exceptions.ComplexWarning")
def test_casts_to_and_from_numbers(host):
    for time, number in itertools.product(["M8[D]", "m8[ns]"], NUMBERS):
        numbers = few(number)
        if numbers.dtype.kind == "f":
            numbers = np.append(numbers, np.array([np.nan, np.inf, -1.7], number))
        for values, target in [(few(time), number), (numbers, time)]:
            out = host.output("cast", host.array(values), host.dtype(target), None)
            assert_same(host.numpy(out), values.astype(target))


def test_an_existing_output_receives_what_numpy_would_give_it(host):
    span = few("m8[W]")
    for source, target in itertools.product(["M8[D]", "m8[D]"], [*SOME_TIMES, "i8"]):
        out, expected = host.empty((2, 7), target), np.empty((2, 7), target)
        arguments = ("add", c.byref(out), host.array(few(source)), host.array(span), None)
        try:
            np.add(few(source), span, out=expected)
        except (TypeError, OverflowError):
            with pytest.raises(CleaveError, match=r"cannot|needs a cast"):
                host.call(*arguments)
        else:
            host.call(*arguments)
            assert_same(host.numpy(out), expected)


def test_packed_fields_that_overlap_under_a_budget(devices, start_runtime, rng):
    runtime = start_runtime(devices, device_memory=16384)
    records = np.zeros(3000, [("flag", "?"), ("day", "M8[D]"), ("at", "M8[h]")])
    for name in ("day", "at"):
        records[name] = times(rng.choice([NAT, *range(-40, 40)], 3000), records[name].dtype)
    view = runtime.array(records, **random_layout(rng, 1))
    day, at = (runtime.view("field", view, name) for name in ("day", "at"))
    runtime.call("maximum", c.byref(day), runtime.view("index", day, "::-1"), at, None)
    np.maximum(records["day"][::-1].copy(), records["at"], out=records["day"])
    assert_same(runtime.numpy(view), records)


@pytest.mark.parametrize("dtype", ["M8[s]", "m8[3D]"])
def test_extremes_whole_and_along_axes(runtime, rng, dtype):
    for nats in (0, 3):
        counts = rng.choice([NAT + 1, 2**63 - 1, *rng.integers(-(2**62), 2**62, 900)], (600, 70))
        counts.flat[rng.integers(counts.size, size=nats)] = NAT
        values = counts.view(dtype)
        view = runtime.array(values, **random_layout(rng, 2))
        for (name, op), axis in itertools.product(EXTREMES.items(), [None, 0, 1]):
            out = runtime.output("reduce", view, op, ALL_AXES if axis is None else axis, None)
            assert_same(runtime.numpy(out), getattr(values, name)(axis))


def test_the_command_reduces_and_sorts_either_byte_order(cleave, rng, tmp_path):
    values = times(rng.integers(-(2**40), 2**40, (700, 9)), "M8[ms]")
    values[[5, 650], [2, 2]] = np.datetime64("NaT")
    path = cleave.save(values.astype(">M8[ms]"))
    assert cleave("reduce", path, "--op", "argmax") == f"{values.argmax()}\n"
    assert cleave("reduce", path, "--op", "max", "--axis", 0).split() == [*map(str, values.max(0))]
    assert_same(cleave.result("reduce", path, "--op", "min", "--axis", 1), values.min(1))
    spans = values[:, 2] - values[0, 0]
    assert_same(cleave.result("sort", spans.astype(">m8[ms]")), np.sort(spans))
    assert_same(cleave.result("sort", "--argsort", spans), np.argsort(spans, kind="stable"))


def test_the_command_prints_every_unit_as_numpy_does(cleave_host, rng):
    counts = [NAT, -1975, -1, 0, 59, *rng.integers(-(2**50), 2**50, 20)]
    for dtype in ["M8" + unit for unit in UNITS] + ["m8" + unit for unit in ("", *UNITS)]:
        values = times(counts, dtype)
        printed = cleave_host("reduce", values[:, None], "--op", "min", "--axis", 1)
        assert printed.splitlines() == [*map(str, values)]


def test_a_pipe_of_times_is_streamed(cleave_host):
    values = times([5, NAT + 1, 7] * 3000, "m8[s]")
    data = cleave_host.save(values).read_bytes()
    assert cleave_host("reduce", "-", "--op", "max", input=data, text=False) == b"7 seconds\n"
    cleave_host.fails("reduce", values.view("M8[s]"), "--op", "sum", says="holds M8[s]")
