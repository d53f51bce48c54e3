"""Reading and writing .npy files, against NumPy."""

import ctypes
import io
import struct

import numpy as np
import pytest
from compare import assert_same, random_array
from libcleave import FORMAT, UNSUPPORTED, CleaveError, View

pytestmark = pytest.mark.filterwarnings("ignore:Stored array in format", "ignore:Reading `.npy`")

SCALARS = [
    *["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16"],
    *["g", "G", "S1", "S5", "U1", "U3", "V7", "M8", "M8[25s]", "m8[ns]"],
]
NAMES = ["a", "b.c", "it's", "\"q'", "back\\slash", "tab\t\n\x01", "größe", "温度", "🙂", " "]


def random_dtype(rng, depth=0):
    if rng.integers(3) < depth or rng.integers(3) == 0:
        return np.dtype(rng.choice(SCALARS)).newbyteorder(rng.choice(["<", ">"]))
    fields = {"names": [], "formats": [], "offsets": [], "titles": [], "itemsize": 0}
    for name in rng.permutation(NAMES)[: rng.integers(1, 5)]:
        dtype = random_dtype(rng, depth + 1)
        while rng.integers(4) == 0:
            dtype = np.dtype((dtype, tuple(rng.integers(1, 3, rng.integers(1, 3)).tolist())))
        offset = fields["itemsize"] + int(rng.choice([0, 0, 3]))
        fields["names"].append(str(name))
        fields["formats"].append(dtype)
        fields["offsets"].append(offset)
        fields["titles"].append(f"title of {name}" if rng.integers(5) == 0 else None)
        fields["itemsize"] = offset + dtype.itemsize + int(rng.choice([0, 0, 2]))
    return np.dtype(fields)


def npy_bytes(array, version=None):
    stream = io.BytesIO()
    np.lib.format.write_array(stream, array, version)
    return stream.getvalue()


def handmade(header, data=b"", version=1):
    text = header if isinstance(header, bytes) else header.encode("utf-8" if version == 3 else "l1")
    length = struct.pack("<H" if version == 1 else "<I", len(text))
    return b"\x93NUMPY" + bytes([version, 0]) + length + text + data


def described(descr="'<i2'", shape="(2,)", order="False", data=bytes(range(96)), version=1):
    header = f"{{'descr': {descr}, 'fortran_order': {order}, 'shape': {shape}}}\n"
    return handmade(header, data, version)


def nested(depth):
    return "[('a', " * depth + "'>i2'" + ")]" * depth


def load(runtime, path, **layout):
    view, spec = View(), runtime.spec((), "u1", **layout)
    runtime.call("npy_load", runtime.handle, path, ctypes.byref(spec), ctypes.byref(view))
    return view


def test_random_files_are_read_and_written_as_numpy_does(runtime, rng, tmp_path):
    given, written = tmp_path / "given.npy", tmp_path / "written.npy"
    for _ in range(100):
        shape = rng.choice([0, 1, 2, 3, 3, 4, 5], rng.integers(4)).tolist()
        array = random_array(rng, shape, random_dtype(rng))
        array = array.T if rng.integers(2) else array
        given.write_bytes(npy_bytes(array, (3, 0) if rng.integers(4) == 0 else None))
        view = load(runtime, given, parts=int(rng.choice([1, 2, 3, 70])))
        assert_same(runtime.numpy(view), array)

        runtime.call("update_device", view, None)
        runtime.call("npy_save", written, view)
        assert_same(np.load(written, max_header_size=1 << 20), array)
        native = np.zeros_like(array, array.dtype.newbyteorder("="))
        header = npy_bytes(native)[: -native.nbytes or None]
        assert written.read_bytes()[: len(header)] == header
        assert written.stat().st_size == len(header) + native.nbytes
        runtime.call("array_destroy", view)


@pytest.mark.parametrize("dtype", [">i8", [("a", "u1"), ("b", ">f4"), ("c", "<u2")]])
def test_a_file_large_enough_to_be_read_in_pieces(start_runtime, rng, tmp_path, dtype):
    runtime, path = start_runtime("host"), tmp_path / "large.npy"
    array = np.frombuffer(rng.bytes(3 * 800_001 * np.dtype(dtype).itemsize), dtype).reshape(3, -1)
    np.save(path, array)
    view = load(runtime, path)
    assert_same(runtime.numpy(view), array)
    for expression, expected in [("::-1, 1::4", array[::-1, 1::4]), ("::2, 9:", array[::2, 9:])]:
        runtime.call("npy_save", path, runtime.view("index", view, expression))
        assert_same(np.load(path), expected)


ACCEPTED = {
    "any key order": handmade('{"shape":(2,),"fortran_order":False,"descr":"<i2",}', b"abcd"),
    "python 2": described("[(u'a', '<i2', (2L,))]", "(2L, 3L)", version=2),
    "white space": handmade("{'descr':\n\t'>u2' ,'shape':( 1 , ),'fortran_order':True} ", b"ab"),
    "escapes": described(r"[('\x41\u6e29\U0001f642\101\'\n', '\x3ci2'), ('\ud800', '|u1')]"),
    "latin-1": described("[('größe', '>i2')]"),
    "utf-8": described("[('größe', '>i2')]", version=3),
    "native order": described("[('a', '=i2'), ('b', '|i2'), ('c', 'i2'), ('d', '>S2')]"),
    "c letters": described("[('a', '>d'), ('b', '?', (0,)), ('c', '<H'), ('d', 'float32')]"),
    "padding": described("[('', '|V1'), ('a', '>i2'), ('', '>i2', (2,)), ('', '|V3')]"),
    "nameless field": described("[('', '>i2'), ('b', '>i2')]"),
    "sub-array forms": described("[('a', ('>i2', (2,)), (3,)), ('b', '>i2', 2), ('c', '>i2', ())]"),
    "a size apart": described("('>U', 2)", data=b"\0\0\0a" * 4),
    "no fields": described("[]"),
    "16 dimensions": described(shape=str((1,) * 15 + (2,))),
    "32 levels": described(nested(32)),
    "0-d": described(shape="()", order="True"),
    "empty but wide": described(shape="(1099511627776, 0)", data=b""),
    "version 2": npy_bytes(np.ones(2, [(f"field{i}", ">i2") for i in range(4000)]), (2, 0)),
}


@pytest.mark.parametrize("name", ACCEPTED)
def test_what_numpy_reads_but_seldom_writes(cleave_host, name):
    (cleave_host.folder / "in.npy").write_bytes(ACCEPTED[name])
    expected = np.load(cleave_host.folder / "in.npy", max_header_size=1 << 20)
    assert_same(cleave_host.result("slice", "in.npy", "..."), expected)


TYPE_STRINGS = [
    *"?bBhHiIlLqQnNpPefdgFDGcSUVMma",
    *(name for name in np.sctypeDict if "object" not in name),
    *["i04", "i+4", "f 8", "a3", "U+2", "M08", "M8[generic]", "M8[μs]", "m8[+2s]", "M8[0002D]"],
    *["datetime64[s]", "timedelta64[3h]", "M8[s/1000]", "M8[2D/3]", "M8[Y/5]", "m8[ms/2000]"],
    *["i4,f8", "i4,", "i4 , >f8 ", "u1,>l,<h", "float32,int8", "M8[s],>i2", "i2,V3", "i4,S"],
    *["3i2", "1i4", "0i4,u1", "()i4", "(2,3)u2", "(2,)>i2", "2,3i2", "3 i2", "3S", "2U", "3S2"],
    *["(2, 3) f4, >i2", "2>i2,3>U", "3>2i2", "=3<i2", "3bytes", "(1,1)>i2"],
]
NOT_TYPE_STRINGS = [
    *["", "<", "l4", "d8", "b2", "?1", "c1", "f12", "i4 ", "i-4", "S-1", "M4", "M[s]", "M8[]"],
    *["M8[B]", "M8[s/7]", "M8[as/2]", "M8[s]]", "M8[s/2],i4", "int0", "x", ",", ",i4", "i4,,f8"],
    *["i4,>", "i4;f8", "(2,i4", "2)i4", "(2 3)i4", ">3<i4", "3", "(-1,)i4", "i4,f8'", "i4,x"],
]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_type_strings_are_read_as_numpy_reads_them(start_runtime, rng, tmp_path):
    runtime, path = start_runtime("host"), tmp_path / "in.npy"
    # Each four bytes are a character in either order.
    data = b"".join(bytes([0, *rng.integers(0, 2, 2), 0]) for _ in range(200))
    for text in TYPE_STRINGS:
        for order in ["", "<", ">", "=", "|"]:
            for descr in [
                order + text,
                [("a", order + text)],
                [("a", order + text, 2), ("b", "B")],
            ]:
                path.write_bytes(described(repr(descr), data=data, version=3))
                try:
                    expected = np.load(path)
                except (ValueError, TypeError):
                    assert order or isinstance(descr, str), descr
                    continue
                view = load(runtime, path)
                assert runtime.numpy_dtype(view.dtype) == expected.dtype.newbyteorder("="), descr
                if expected.nbytes > 0:
                    assert_same(runtime.numpy(view), expected)
                runtime.call("array_destroy", view)


@pytest.mark.parametrize("text", NOT_TYPE_STRINGS)
def test_type_strings_that_numpy_refuses(start_runtime, tmp_path, text):
    with pytest.raises((ValueError, TypeError, SyntaxError)):
        np.dtype(text)
    (tmp_path / "in.npy").write_bytes(described(repr([("a", text)])))
    with pytest.raises(CleaveError, match="unknown dtype") as raised:
        load(start_runtime("host"), tmp_path / "in.npy")
    assert raised.value.status == FORMAT


def test_titles_that_are_no_strings_are_dropped(cleave_host):
    descr = "[((1.5e-3, 'a'), '<i2'), (((1, b'\\x00'), 'b'), '<i2'), ((None, 'c'), '<i2')]"
    (cleave_host.folder / "in.npy").write_bytes(described(descr))
    expected = np.frombuffer(bytes(range(12)), [("a", "<i2"), ("b", "<i2"), ("c", "<i2")])
    assert_same(cleave_host.result("slice", "in.npy", "..."), expected)


def test_an_outermost_sub_array_adds_dimensions(cleave_host):
    (cleave_host.folder / "in.npy").write_bytes(described("('>i2', (3,))"))
    expected = np.frombuffer(bytes(range(12)), ">i2").reshape(2, 3)
    assert_same(cleave_host.result("slice", "in.npy", "..."), expected)


REFUSED = {
    "it is empty": b"",
    "not a .npy file": b"Company,Close\nMSFT,229\n",
    "zip archive": b"PK\3\4" + bytes(60),
    "version 4.0": described(version=4),
    "truncated within its header": described()[:30],
    "takes 4 bytes, but the data ends after 3": described(data=b"abc"),
    "takes 2199023255552 bytes": described(shape="(1099511627776,)"),
    "object dtype": npy_bytes(np.array([{}, []], object)),
    "holds Python objects": described("[('a', [('b', '|O')], (2,))]"),
    "overflows the limit": described(shape="(4294967296, 4294967296)"),
    "(0, 4611686018427387904, 4) overflows": described(shape="(0, 4611686018427387904, 4)"),
    "overflows 64 bits": described(shape="(18446744073709551617,)"),
    "negative length": described(shape="(-1,)"),
    "'shape' must be a tuple": described(shape="(2)"),
    "must hold integers": described(shape="(2.0,)"),
    "17 dimensions": described(shape=str((1,) * 17)),
    "more than 32 deep": described(nested(33)),
    "records nest": described("[" * 500_000, version=2),
    "limit of 1 MiB": b"\x93NUMPY\2\0\xff\xff\xff\xff{}",
    "2 GiB or more": described("[('a', '<f8', (1073741824,))]", "(0,)"),
    "True or False": described(order="0"),
    "lacks the key 'shape'": handmade("{'descr': '<i2', 'fortran_order': False}"),
    "unknown key 'more'": described(shape="(2,), 'more': 1"),
    "unknown dtype 'i3'": described("'<i3'"),
    "field 'a' occurs twice": described("[('a', '<i2'), (('a', 'b'), '<i2')]"),
    "expected a comma": described(shape="(2L,)", version=3),
    "expected UTF-8": described("[('größe', '<i2')]", version=2).replace(b"Y\2", b"Y\3"),
    "belong in 'shape'": described("'3i2'"),
    "not values": described("'i4,object'"),
    "NUL": described(r"[('a\0', '<i2')]"),
    "expected a value": described("__import__('os')"),
}


@pytest.mark.parametrize("says", REFUSED)
def test_bad_files_get_one_line(cleave_host, says):
    (cleave_host.folder / "in.npy").write_bytes(REFUSED[says])
    (cleave_host.folder / "out.npy").write_text("precious")
    assert "'in.npy'" in cleave_host.fails("slice", "in.npy", "...", "-o", "out.npy", says=says)


@pytest.mark.parametrize(("path", "says"), [("none.npy", "No such file"), (".", "Is a directory")])
def test_what_is_no_file(cleave_host, path, says):
    cleave_host.fails("slice", path, "...", "-o", "out.npy", says=says)


def test_every_truncation_is_noticed(start_runtime, tmp_path):
    runtime, whole = start_runtime("host"), npy_bytes(np.ones(3, "i2,f4"))
    for length in range(len(whole)):
        (tmp_path / "cut.npy").write_bytes(whole[:length])
        with pytest.raises(CleaveError, match=r"truncated|empty") as raised:
            load(runtime, tmp_path / "cut.npy")
        assert raised.value.status == FORMAT


def test_a_header_that_could_not_be_read_back_is_not_written(start_runtime, tmp_path):
    runtime = start_runtime("host")
    view = runtime.array(np.zeros(1, [("x" * (1 << 20), "u1")]))
    with pytest.raises(CleaveError, match="1 MiB") as raised:
        runtime.call("npy_save", tmp_path / "out.npy", view)
    assert raised.value.status == UNSUPPORTED and not list(tmp_path.iterdir())
