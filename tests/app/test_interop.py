"""Arrow and DLPack against the real pyarrow and NumPy, in both directions."""

import ctypes as c
import gc
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from compare import assert_same, random_array
from libcleave import INVALID, UNSUPPORTED, CleaveError, View

ROOT = Path(__file__).parents[2]
NUMBERS = ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]
NO_STREAM = c.c_void_p(-1)
LEGACY, VERSIONED = b"dltensor", b"dltensor_versioned"
USED = {LEGACY: b"used_dltensor", VERSIONED: b"used_dltensor_versioned"}

new_capsule = c.PYFUNCTYPE(c.py_object, c.c_void_p, c.c_char_p, c.c_void_p)(
    ("PyCapsule_New", c.pythonapi)
)
open_capsule = c.PYFUNCTYPE(c.c_void_p, c.py_object, c.c_char_p)(
    ("PyCapsule_GetPointer", c.pythonapi)
)
rename_capsule = c.PYFUNCTYPE(c.c_int, c.py_object, c.c_char_p)(("PyCapsule_SetName", c.pythonapi))


class Options(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("device", c.c_uint64),
        ("on_host", c.c_bool),
        ("copy", c.c_bool),
    )


class Column(c.Structure):
    _fields_ = (("name", c.c_char_p), ("values", View), ("mask", View))


class Table(c.Structure):
    _fields_ = (("columns", c.POINTER(Column)), ("count", c.c_int))


class ImportOptions(c.Structure):
    _fields_ = (("size", c.c_size_t), ("columns", c.POINTER(c.c_char_p)))


class DeviceStream(c.Structure):
    _fields_ = (
        ("device_type", c.c_int32),
        ("get_schema", c.CFUNCTYPE(c.c_int, c.c_void_p, c.c_void_p)),
        ("get_next", c.CFUNCTYPE(c.c_int, c.c_void_p, c.c_void_p)),
        ("get_last_error", c.c_void_p),
        ("release", c.CFUNCTYPE(None, c.c_void_p)),
        ("private_data", c.c_void_p),
    )


def on_host(copy=False):
    return c.byref(Options(c.sizeof(Options), 0, True, copy))


def blank():
    """Room for an ArrowSchema or an ArrowDeviceArray."""
    return (c.c_int64 * 16)()


def host_address(runtime, view):
    buffer = c.POINTER(c.c_void_p)()
    runtime.call("acquire", view, 1, c.byref(buffer))
    address = buffer[0]
    runtime.raw(None, "release", buffer)
    return address


def to_arrow(runtime, *columns, kind=pa.Array):
    schema, array = blank(), blank()
    given = (Column * len(columns))(*columns)
    runtime.call("arrow_export", given, len(columns), on_host(), schema, array)
    result = kind._import_from_c_device(c.addressof(array), c.addressof(schema))
    result.validate(full=True)
    return result


def from_arrow(runtime, source, names=None):
    """The arrays are left to the runtime, unless the test destroys the table."""
    schema, array, table = blank(), blank(), Table()
    source._export_to_c_device(c.addressof(array), c.addressof(schema))
    try:
        if names is None:
            runtime.call("arrow_import", runtime.handle, schema, array, c.byref(table))
        else:
            options = ImportOptions(
                c.sizeof(ImportOptions), (c.c_char_p * (len(names) + 1))(*names)
            )
            arguments = (schema, array, c.byref(options), c.byref(table))
            runtime.call("arrow_import_with", runtime.handle, *arguments)
    finally:
        pa.Field._import_from_c(c.addressof(schema))
    return table


def to_batches(runtime, column):
    stream, batches = DeviceStream(), []
    runtime.call("arrow_export_stream", c.byref(column), 1, on_host(), c.byref(stream))
    while stream.get_next(c.byref(stream), array := blank()) == 0 and any(array):
        schema = blank()
        assert stream.get_schema(c.byref(stream), schema) == 0
        batches.append(
            pa.RecordBatch._import_from_c_device(c.addressof(array), c.addressof(schema))
        )
    stream.release(c.byref(stream))
    return batches


def dictionary_of(runtime, table, column):
    found = runtime.raw(c.POINTER(Table), "table_dictionary", c.byref(table), column)
    return found[0] if found else None


def listed(runtime, column):
    """As pyarrow's to_pylist."""
    present = runtime.numpy(column.mask) if column.mask.array else True
    return np.where(present, runtime.numpy(column.values).astype(object), None).tolist()


def to_numpy(runtime, view, name=VERSIONED, copy=False):
    tensor = c.c_void_p()
    function = "dlpack_export" if name == VERSIONED else "dlpack_export_legacy"
    runtime.call(function, view, NO_STREAM, on_host(copy), c.byref(tensor))

    class Producer:
        def __dlpack__(self, **_):
            return new_capsule(tensor, name, None)

    return np.from_dlpack(Producer())


def from_numpy(runtime, values, name=VERSIONED):
    capsule, view = values.__dlpack__(max_version=(1, 0) if name == VERSIONED else None), View()
    tensor = c.c_void_p(open_capsule(capsule, name))
    rename_capsule(capsule, USED[name])
    function = "dlpack_import" if name == VERSIONED else "dlpack_import_legacy"
    runtime.call(function, runtime.handle, tensor, NO_STREAM, c.byref(view))
    return view


@pytest.mark.parametrize("name", [VERSIONED, LEGACY])
def test_dlpack_in_both_directions_without_a_copy(runtime, rng, name):
    for dtype in [*NUMBERS, "?", "c8", "c16"]:
        values = random_array(rng, (4, 5, 6), dtype)
        own = runtime.array(values, parts=3, axis=1)
        for expression in ["...", "1:, ::-2, 2:5", "2, :, None, -1", "1, 2, 3, ..."]:
            expected = eval(f"values[{expression}]").T
            view = runtime.view("transpose", runtime.view("index", own, expression), None)
            exported = to_numpy(runtime, view, name)
            assert_same(exported, expected)
            assert exported.ctypes.data == host_address(runtime, view)

            imported = from_numpy(runtime, expected, name)
            assert_same(runtime.numpy(runtime.output("copy", imported, None)), expected)
            assert host_address(runtime, imported) == expected.ctypes.data


def test_empty_and_broadcast_tensors(runtime):
    assert to_numpy(runtime, from_numpy(runtime, np.zeros((3, 0), "f4"))).shape == (3, 0)
    repeated = np.broadcast_to(np.arange(3), (2, 3))
    assert_same(to_numpy(runtime, from_numpy(runtime, repeated)), repeated)


def test_an_export_is_read_only_and_outlives_everything(runtime):
    view = runtime.array(np.arange(5), parts=2)
    shared, private = to_numpy(runtime, view), to_numpy(runtime, view, copy=True)
    column = to_arrow(runtime, Column(None, view))
    assert not shared.flags.writeable
    private[:] = 9
    assert runtime.numpy(view).tolist() == [0, 1, 2, 3, 4]
    runtime.call("fill", view, None, 0, None)
    assert runtime.numpy(view).tolist() == [0] * 5
    runtime.close()
    assert shared.tolist() == column.to_pylist() == [0, 1, 2, 3, 4]


def test_writes_reach_numpy_unless_it_is_read_only(runtime):
    values = np.arange(6)
    part = values[::-2]
    references = sys.getrefcount(part)
    view = from_numpy(runtime, part)
    runtime.call("fill", view, None, 0, None)
    assert sys.getrefcount(part) == references + 1
    runtime.call("array_destroy", view)
    runtime.call("wait", runtime.handle)
    assert sys.getrefcount(part) == references
    assert values.tolist() == [0, 0, 2, 0, 4, 0]
    values.flags.writeable = False
    with pytest.raises(CleaveError, match="read-only"):
        runtime.call("fill", from_numpy(runtime, values), None, 0, None)


def test_fields_through_dlpack(runtime, rng):
    for align in [True, False]:
        records = random_array(rng, 7, np.dtype([("a", "u1"), ("b", "i8")], align=align))
        view = runtime.array(records, parts=2)
        field = to_numpy(runtime, runtime.view("field", view, "b"))
        assert_same(field, records["b"])
        assert (field.ctypes.data == host_address(runtime, view) + 8) == align
    with pytest.raises(CleaveError, match="no type for the record"):
        to_numpy(runtime, view)


def test_arrow_primitives_in_both_directions_without_a_copy(runtime, rng):
    for dtype in [*NUMBERS, "M8[s]", "M8[ns]", "m8[ms]", "m8[us]"]:
        values = rng.integers(0, 100, 9).astype(dtype)
        view = runtime.view("index", runtime.array(values, parts=4), "2:")
        exported = to_arrow(runtime, Column(None, view))
        assert exported.equals(pa.array(values[2:]))
        assert exported.buffers()[1].address == host_address(runtime, view)

        source = pa.array(values).slice(3, 4)
        column = from_arrow(runtime, source).columns[0]
        assert column.name is None and not column.mask.array
        assert_same(runtime.numpy(column.values), values[3:7])
        address = source.buffers()[1].address + 3 * values.itemsize
        assert host_address(runtime, column.values) == address


def test_a_record_batch_with_lists_booleans_and_nulls(runtime, rng):
    cube, flags = rng.integers(0, 9, (21, 2, 3), "i2"), rng.random(21) < 0.5
    present = rng.random(cube.shape) < 0.7
    view = runtime.array(cube, parts=2, axis=2)
    batch = to_arrow(
        runtime,
        Column(b"cube", view, runtime.array(present, parts=3)),
        Column(b"flag", runtime.array(flags, parts=4)),
        Column(b"strided", runtime.view("index", view, "::-1, 0, 1")),
        kind=pa.RecordBatch,
    )
    assert batch.to_pydict() == {
        "cube": np.where(present, cube, None).tolist(),
        "flag": flags.tolist(),
        "strided": cube[::-1, 0, 1].tolist(),
    }
    assert batch["cube"].buffers()[-1].address == host_address(runtime, view)

    table = from_arrow(runtime, batch.slice(5, 13))
    assert [each.name for each in table.columns[: table.count]] == [b"cube", b"flag", b"strided"]
    assert_same(runtime.numpy(table.columns[0].values), cube[5:18])
    assert_same(runtime.numpy(table.columns[0].mask), present[5:18])
    assert_same(runtime.numpy(table.columns[1].values), flags[5:18])


def test_records_become_structs(runtime):
    dtype = [("id", "S2"), ("p", [("x", "f4"), ("v", "i2", (2,))])]
    records = np.array([(b"ab", (1.5, [1, 2])), (b"c", (2.5, [3, 4])), (b"", (0, 0))], dtype)
    present = runtime.array(np.array([True, True, False]))
    column = to_arrow(runtime, Column(None, runtime.array(records, parts=2), present))
    assert column.to_pylist() == [
        {"id": b"ab", "p": {"x": 1.5, "v": [1, 2]}},
        {"id": b"c\0", "p": {"x": 2.5, "v": [3, 4]}},
        None,
    ]
    table = from_arrow(runtime, column.slice(1))
    assert [each.name for each in table.columns[: table.count]] == [b"id", b"p.x", b"p.v"]
    assert_same(runtime.numpy(table.columns[0].values), records["id"][1:])
    assert runtime.numpy(table.columns[2].mask).tolist() == [[True, True], [False, False]]


@pytest.mark.parametrize("shape", [(0,), (0, 2), (2, 0)])
def test_empty_columns(runtime, shape):
    mask = runtime.array(np.ones(shape, bool))
    column = to_arrow(runtime, Column(None, runtime.array(np.zeros(shape)), mask))
    assert column.to_pylist() == np.zeros(shape).tolist()
    assert from_arrow(runtime, column).columns[0].values.shape == shape


def test_a_stream_has_a_chunk_for_each_partition(runtime):
    values = np.arange(14).reshape(7, 2)
    view = runtime.array(values, parts=3)
    batches = to_batches(runtime, Column(b"x", view))
    assert [len(batch) for batch in batches] == [3, 2, 2]
    assert pa.Table.from_batches(batches)["x"].to_pylist() == values.tolist()
    assert batches[1]["x"].buffers()[-1].address == host_address(runtime, view) + 3 * 16


def test_nat_goes_out_as_a_null(runtime):
    for dtype in ["M8[D]", "M8[s]", "m8[ns]"]:
        values = np.array(["NaT", 18262, -3] * 7, object).astype(dtype)
        view = runtime.array(values, parts=4)
        assert to_arrow(runtime, Column(None, view)).equals(pa.array(values))
        assert to_arrow(runtime, Column(None, runtime.view("index", view, ":0"))).to_pylist() == []
        records = np.zeros(21, [("flag", "?"), ("at", dtype, (2,))])
        records["at"][:, 1] = values
        batches = to_batches(runtime, Column(b"r", runtime.array(records, parts=3)))
        field = pa.Table.from_batches(batches)["r"].combine_chunks().field("at")
        assert field.flatten().equals(pa.array(records["at"].ravel()))


def test_times_without_nat_go_out_in_place_and_without_a_bitmap(runtime):
    view = runtime.array(np.arange(9).view("M8[s]"))
    bitmap, values = to_arrow(runtime, Column(None, view)).buffers()
    assert bitmap is None and values.address == host_address(runtime, view)


def test_only_dates_that_count_must_fit_32_bits(runtime):
    days = runtime.array(np.array([-(2**31), 2**31 - 1, 2**31]).view("M8[D]"))
    column = to_arrow(runtime, Column(None, days, runtime.array(np.array([True, True, False]))))
    assert column.view("int32").to_pylist() == [-(2**31), 2**31 - 1, None]
    with pytest.raises(CleaveError, match="beyond the 32 bits"):
        to_arrow(runtime, Column(None, days))
    with pytest.raises(CleaveError, match=r"no type for the M8\[Y\].*cast it"):
        to_arrow(runtime, Column(None, runtime.array(np.zeros(1, "M8[Y]"))))


def check_times(runtime, batch):
    table = from_arrow(runtime, batch)
    for column, source in zip(table.columns[: table.count], batch.columns, strict=True):
        kind = source.type
        unit = {pa.date32(): "D", pa.date64(): "ms"}.get(kind) or kind.unit
        is_span = pa.types.is_time(kind) or pa.types.is_duration(kind)
        counts = source.view(f"int{kind.bit_width}").cast("int64").fill_null(-(2**63)).to_numpy()
        assert_same(
            runtime.numpy(column.values), counts.view(f"{'m' if is_span else 'M'}8[{unit}]")
        )
        present = runtime.numpy(column.mask).tolist() if column.mask.array else [True] * len(source)
        assert present == source.is_valid().to_pylist()
        with pytest.raises(CleaveError, match="read-only"):
            runtime.call("fill", column.values, None, 0, None)


def test_dates_and_times_come_in_with_nat_for_nulls(runtime):
    kinds = [pa.date32(), pa.date64(), pa.time32("s"), pa.time32("ms"), pa.time64("us")]
    kinds += [pa.time64("ns"), pa.duration("ms"), pa.timestamp("us", "Europe/Paris")]
    for counts in ([9, -1, None, 0] * 5, [9, -1, 86399]):
        columns = {str(kind): pa.array(counts, f"int{kind.bit_width}").view(kind) for kind in kinds}
        check_times(runtime, pa.record_batch(columns).slice(1))


def check_dictionaries(runtime, batch):
    table = from_arrow(runtime, batch)
    assert table.count == batch.num_columns
    for i, source in enumerate(batch.columns):
        assert listed(runtime, table.columns[i]) == source.indices.to_pylist()
        dictionary, expected = dictionary_of(runtime, table, i), source.dictionary.to_pylist()
        assert dictionary.count == 1
        expected = [each.encode() if isinstance(each, str) else each for each in expected]
        assert listed(runtime, dictionary.columns[0]) == expected
    runtime.raw(None, "table_destroy", c.byref(table))


def test_categories_come_in_as_codes_with_their_dictionary(runtime):
    words = ["skipped", "Zürich", "", None, "a"]
    dictionaries = [pa.array(words, kind) for kind in ("string", "large_string", "binary")]
    dictionaries += [pa.array([0, 7, None, 9, -1]), pa.array([0, 7, None, 9, -1], pa.date32())]
    dictionaries += [pa.array([""] * 5)]
    columns = {
        str(i): pa.DictionaryArray.from_arrays(pa.array([1, 3, None, 0, 2], codes), each.slice(1))
        for i, (each, codes) in enumerate(
            zip(dictionaries, ["int8", "uint32", "int64"] * 2, strict=True)
        )
    }
    check_dictionaries(runtime, pa.record_batch(columns).slice(1))
    check_dictionaries(
        runtime, pa.record_batch({"none": pa.array([], "string").dictionary_encode()})
    )
    plain = from_arrow(runtime, pa.array([1]))
    assert [dictionary_of(runtime, plain, column) for column in (-1, 0, 1)] == [None] * 3


def test_the_samples_of_arrow_import(runtime, samples):
    for name, check in [("datetime", check_times), ("dictionary", check_dictionaries)]:
        reader = pa.ipc.open_file(samples / f"generated_{name}.arrow_file")
        for i in range(reader.num_record_batches):
            check(runtime, reader.get_batch(i))


def test_the_caller_chooses_columns(runtime):
    point = pa.array([{"x": 1.5, "label": "a", "y": 2.5}])
    uneven = pa.DictionaryArray.from_arrays([0], pa.array(["x" * 2**20] + [""] * 2**20))
    batch = pa.record_batch(
        {"id": [7], "note": ["text"], "p": point, "note.n": [3], "q": [{"a": 1}], "uneven": uneven}
    )
    table = from_arrow(runtime, batch, [b"p.y", b"q", b"note.n", b"id"])
    found = [(each.name, *listed(runtime, each)) for each in table.columns[: table.count]]
    assert found == [(b"p.y", 2.5), (b"q.a", 1), (b"note.n", 3), (b"id", 7)]
    advice = ".*to leave it out.*cleave_arrow_import_with"
    for names, status, cause in [
        (None, UNSUPPORTED, "field 'note': format 'u'" + advice),
        ([b"p"], UNSUPPORTED, "field 'p.label'" + advice),
        ([b"uneven"], UNSUPPORTED, "field 'uneven': in its dictionary, padding" + advice),
        ([b"id", b"i"], INVALID, "no column 'i'"),
    ]:
        with pytest.raises(CleaveError, match=cause) as failure:
            from_arrow(runtime, batch, names)
        assert failure.value.status == status


def test_pyarrow_gets_its_memory_back(runtime):
    gc.collect()
    before = pa.total_allocated_bytes()
    table = from_arrow(runtime, pa.array([1, None, 3] * 100))
    assert pa.total_allocated_bytes() > before
    assert runtime.numpy(table.columns[0].mask).tolist() == [True, False, True] * 100
    runtime.raw(None, "table_destroy", c.byref(table))
    check_dictionaries(runtime, pa.record_batch([pa.array(["a", None]).dictionary_encode()], ["k"]))
    runtime.call("wait", runtime.handle)
    for refused, cause in [(["a"], "format 'u'"), ([[1]], "format '[+]l'")]:
        with pytest.raises(CleaveError, match=cause) as failure:
            from_arrow(runtime, pa.array(refused))
        assert failure.value.status == UNSUPPORTED
    del failure
    gc.collect()
    assert pa.total_allocated_bytes() == before


@pytest.mark.parametrize("language", ["c", "c++"])
@pytest.mark.parametrize("order", [1, -1])
def test_headers_coexist_with_arrows_and_dlpacks(language, order):
    ours = ["cleave/arrow.h", "cleave/dlpack.h", "cleave/arrow_abi.h"]
    headers = [*ours, "arrow/c/abi.h", "arrow/c/dlpack_abi.h"][::order]
    source = "".join(f"#include <{header}>\n" for header in headers) + (
        "int f(cleave_view v, DLManagedTensorVersioned **t, struct ArrowDeviceArray *a) {\n"
        "  return cleave_dlpack_export(v, CLEAVE_NO_STREAM, 0, t) +\n"
        "         cleave_arrow_export(0, ARROW_DEVICE_CUDA, 0, 0, a); }\n"
    )
    includes = [f"-I{ROOT / 'include'}", f"-I{pa.get_include()}"]
    command = ["cc", "-x", language, "-fsyntax-only", "-Wall", "-Werror", *includes, "-"]
    subprocess.run(command, input=source, text=True, check=True)
