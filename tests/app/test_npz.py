"""Reading arrays in .npz archives, against NumPy."""

import ctypes as c
import io
import struct
import zipfile

import numpy as np
import pytest
from compare import assert_same, random_array
from libcleave import FORMAT, INVALID, IO, CleaveError
from test_npy import described, load, npy_bytes

STORED, DEFLATED = zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED
either_method = pytest.mark.parametrize("method", [STORED, DEFLATED])
either_save = pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
SMALL = npy_bytes(np.arange(20, dtype="u2") ** 3)


def archive(members, method=STORED, **claims):
    """`claims` replace what the directory says of the last member."""
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", method) as writer:
        for name, content in members.items():
            writer.writestr(name, content)
        for key, value in claims.items():
            setattr(writer.filelist[-1], key, value)
    return stream.getvalue()


@either_save
@pytest.mark.parametrize("is_zip64", [False, True])
def test_arrays_by_name(start_runtime, rng, tmp_path, monkeypatch, save, is_zip64):
    if is_zip64:
        monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 0)
        monkeypatch.setattr(zipfile, "ZIP_FILECOUNT_LIMIT", 0)
    arrays = {
        "a": random_array(rng, (300, 500), ">i4"),
        "ab": random_array(rng, (3, 4), "u1,>f8").T,
        "温度 1": np.array(2.5),
        "b:c/d": np.zeros((0, 3)),
        "x.npy.y": np.arange(3),
    }
    runtime, path = start_runtime("emu:3"), tmp_path / "12:30.npz"
    save(path, **arrays)
    for name, array in arrays.items():
        assert_same(runtime.numpy(load(runtime, f"{path}:{name}", parts=2)), array)
    assert_same(runtime.numpy(load(runtime, f"{path}:ab.npy")), arrays["ab"])
    for suffix in ["", ":", ":b"]:
        with pytest.raises(CleaveError, match=r"a, ab, 温度 1, b:c/d, x\.npy\.y$") as raised:
            load(runtime, f"{path}{suffix}")
        assert raised.value.status == INVALID


@either_save
def test_every_command_takes_archives(cleave_emu, rng, save):
    square = rng.random((12, 12))
    arrays = {"m": square @ square.T + np.eye(12), "c": square[:3], "i": rng.permutation(12)}
    save(cleave_emu.folder / "in.npz", **arrays)
    for name, array in arrays.items():
        np.save(cleave_emu.folder / f"plain:{name}.npy", array)
    for line in [
        "permute {}m.npy {}i.npy",
        "reduce {}m.npy --op sum --axis 0 --device-memory 32K",
        "slice {}m.npy 1:,::2",
        "sort {}i.npy",
        "jacobi {}m.npy --steps 2",
        "kmeans {}m.npy --init {}c.npy",
        "cholesky {}m.npy",
    ]:
        expected = cleave_emu.result(*line.replace("{}", "plain:").split())
        words = line.replace("{}", "in.npz:").replace(".npy", "").split()
        assert_same(cleave_emu.result(*words), expected)


@either_method
def test_the_only_array_needs_no_name(cleave_host, method):
    members = {"notes.txt": "", "__MACOSX/._a.npy": "", "a.npy": SMALL + b"ignored"}
    (cleave_host.folder / "in.npz").write_bytes(archive(members, method))
    assert cleave_host("reduce", "in.npz", "--op", "max") == "6859\n"


def test_a_file_with_a_colon_in_its_name_comes_first(cleave_host):
    np.savez(cleave_host.folder / "in.npz", a=np.arange(3))
    (cleave_host.folder / "in.npz:a").write_bytes(SMALL)
    assert cleave_host("reduce", "in.npz:a", "--op", "max") == "6859\n"


def test_the_sample(cleave_host, samples):
    path = samples / "data_float64_corder.npz"
    with np.load(path) as arrays:
        for name in ["arr0", "arr1"]:
            assert_same(cleave_host.result("slice", f"{path}:{name}", "..."), arrays[name])


@either_method
def test_a_large_array_is_streamed(cleave_emu, method):
    content = archive({"a.npy": npy_bytes(np.ones(4 << 20, "u8"))}, method)
    (cleave_emu.folder / "in.npz").write_bytes(content)
    options = ["--op", "sum", "--device-memory", "1M", "-o", "out.npy"]
    stats = cleave_emu.stats("reduce", "in.npz", *options)
    assert stats["streamed"] == 1 and stats["peak_device_bytes"] <= 1 << 20
    assert np.load(cleave_emu.folder / "out.npy") == 4 << 20


def test_reading_piece_by_piece(start_runtime, tmp_path):
    runtime, path, values = start_runtime("host"), tmp_path / "in.npz", (c.c_uint16 * 2)()

    def read(content, *firsts):
        path.write_bytes(content)
        file = c.c_void_p()
        runtime.call("npy_open", path, c.byref(file))
        found = [
            runtime.raw(c.c_int, "npy_read", file, at, 2, values) or values[1] for at in firsts
        ]
        found.append(runtime.raw(c.c_bool, "npy_is_sequential", file))
        runtime.raw(None, "npy_close", file)
        return found

    assert read(archive({"a.npy": SMALL}), 18, 2, 4, 2) == [6859, 27, 125, 27, False]
    assert read(archive({"a.npy": SMALL}, DEFLATED), 0, 4, 2) == [1, IO, 27, True]
    assert read(archive({"a.npy": SMALL}, CRC=1), 0, 4, 2) == [1, FORMAT, FORMAT, False]


@either_method
def test_no_damage_gives_other_values(start_runtime, tmp_path, method):
    runtime, path, whole = (
        start_runtime("host"),
        tmp_path / "in.npz",
        archive({"a.npy": SMALL}, method),
    )
    for at in range(len(whole)):
        path.write_bytes(whole[:at])
        with pytest.raises(CleaveError) as raised:
            load(runtime, path)
        assert raised.value.status == FORMAT
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1 << at % 8]) + whole[at + 1 :])
        try:
            view = load(runtime, path)
        except CleaveError:
            continue
        assert runtime.numpy(view).tobytes() == SMALL[-40:]
        runtime.call("array_destroy", view)


def ending(entries, start, size, at):
    """The records that end an archive, for the offset `at`."""
    end = struct.pack("<4sQHHIIQQQQ", b"PK\6\6", 44, 45, 45, 0, 0, entries, entries, size, start)
    locator = struct.pack("<4sIQI", b"PK\6\7", 0, at, 1)
    return end + locator + b"PK\5\6" + bytes(4) + b"\xff" * 12 + bytes(2)


def with_directory_of(entries, size):
    body = archive({"a.npy": SMALL})[:-22]
    return body + ending(entries, body.rindex(b"PK\1\2"), size, len(body))


@pytest.mark.parametrize(("entries", "endings"), [(1 << 25, 1), (1 << 20, 600)])
def test_a_sparse_directory_is_refused_for_its_count(cleave_host, entries, endings):
    size = 46 * entries
    with (cleave_host.folder / "in.npz").open("wb") as file:
        file.write(b"PK\3\4")
        file.seek(4 + size)
        for _ in range(endings):
            file.write(ending(entries, 4, size, file.tell()))
    cleave_host.fails("reduce", "in.npz", "--op", "sum", says="over the limit of 1048576")


HUGE = described("'u1'", f"({1 << 40},)", data=b"")
LONG = described("'u1'", "(200,)", data=bytes(100))
REFUSED = {
    "CRC": (archive({"a.npy": SMALL}, CRC=1), "CRC"),
    "CRC, deflated": (archive({"a.npy": SMALL + b"more"}, DEFLATED, CRC=1), "CRC"),
    "CRC, no values": (archive({"a.npy": npy_bytes(np.ones(0))}, CRC=1), "CRC"),
    "truncated": (archive({"a.npy": SMALL})[:-30], "damaged or truncated"),
    "short": (archive({"a.npy": LONG}, DEFLATED, file_size=len(LONG) + 100), "damaged"),
    "long": (archive({"a.npy": SMALL + bytes(9)}, DEFLATED, file_size=len(SMALL)), "damaged"),
    "huge shape": (archive({"a.npy": HUGE}, DEFLATED), f"takes {1 << 40} bytes"),
    "huge size": (archive({"a.npy": HUGE}, DEFLATED, file_size=1 << 41), "cannot hold"),
    "huge sizes": (archive({"a.npy": HUGE}, file_size=1 << 41, compress_size=1 << 41), "damaged"),
    "huge count": (with_directory_of(1 << 28, 51), "damaged"),
    "huge directory": (with_directory_of(1 << 28, 1 << 40), "damaged"),
    "few in a huge directory": (with_directory_of(1 << 10, 1 << 40), "damaged"),
    "huge tail": (archive({"a.npy": SMALL + bytes(2 << 20)}, DEFLATED), "after the data"),
    "objects": (archive({"a.npy": npy_bytes(np.array([{}]))}), "Python objects"),
    "bzip2": (archive({"a.npy": SMALL}, zipfile.ZIP_BZIP2), "method 12"),
    "encrypted": (archive({"a.npy": SMALL}, flag_bits=1), "encrypted"),
    "empty": (archive({}), "holds no .npy file"),
    "foreign": (archive({"a.npy": "some other text"}), "magic string"),
    "many": (archive({f"array{i}.npy": "" for i in range(900)}), "900 arrays; name one as"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_bad_archives_get_one_line(cleave_host, name):
    content, says = REFUSED[name]
    (cleave_host.folder / "in.npz").write_bytes(content)
    (cleave_host.folder / "out.npy").write_text("precious")
    for words in [("slice", "in.npz", ":1"), ("reduce", "in.npz", "--op", "sum")]:
        assert "'in.npz'" in cleave_host.fails(*words, "-o", "out.npy", says=says)


def test_what_is_no_archive(cleave_host):
    (cleave_host.folder / "in.npy").write_bytes(SMALL)
    cleave_host.fails("reduce", "in.npy:a", "--op", "sum", says="is not a .npz archive")
    cleave_host.fails("reduce", "absent.npz:a", "--op", "sum", says="No such file")
    done = cleave_host.run(
        "reduce", "-", "--op", "sum", input=archive({"a.npy": SMALL}), text=False
    )
    assert done.returncode == 1 and b"must be a regular file" in done.stderr


def test_outputs_are_npy_and_spare_the_archive(cleave_host):
    np.savez(cleave_host.folder / "in.npz", a=[2, 1], b=[3])
    for outputs in [["-o", "./in.npz"], ["-o", "out.npy", "--stats", "in.npz"]]:
        cleave_host.fails("sort", "in.npz:a", *outputs, status=2, says="the whole archive")
    cleave_host("sort", "in.npz:a", "-o", "out.npz")
    assert (cleave_host.folder / "out.npz").read_bytes() == npy_bytes(np.array([1, 2]))
    assert cleave_host("reduce", "out.npz", "--op", "sum") == "3\n"
