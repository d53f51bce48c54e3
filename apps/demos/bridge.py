"""What the demos share: Arrow's C structs, the C libraries, and the choice of array library."""

import argparse
import ctypes as c
import importlib
import os
import sys
from pathlib import Path
from typing import Any

BUILD = Path(os.environ.get("CLEAVE_BUILD", Path(__file__).parents[2] / "build"))
ARROW_DEVICE_CUDA = 2
SKIPPED = 77

Release = c.CFUNCTYPE(None, c.c_void_p)


class ArrowSchema(c.Structure):
    _fields_ = (
        ("format", c.c_char_p),
        ("name", c.c_char_p),
        ("metadata", c.c_void_p),
        ("flags", c.c_int64),
        ("n_children", c.c_int64),
        ("children", c.POINTER(c.c_void_p)),
        ("dictionary", c.c_void_p),
        ("release", Release),
        ("private_data", c.c_void_p),
    )


class ArrowArray(c.Structure):
    _fields_ = (
        ("length", c.c_int64),
        ("null_count", c.c_int64),
        ("offset", c.c_int64),
        ("n_buffers", c.c_int64),
        ("n_children", c.c_int64),
        ("buffers", c.POINTER(c.c_void_p)),
        ("children", c.POINTER(c.c_void_p)),
        ("dictionary", c.c_void_p),
        ("release", Release),
        ("private_data", c.c_void_p),
    )


class ArrowDeviceArray(c.Structure):
    _fields_ = (
        ("array", ArrowArray),
        ("device_id", c.c_int64),
        ("device_type", c.c_int32),
        ("sync_event", c.POINTER(c.c_void_p)),
        ("reserved", c.c_int64 * 3),
    )


def child(parent: Any, index: int) -> Any:
    """Of an ArrowSchema or an ArrowArray."""
    return type(parent).from_address(parent.children[index])


def release(*structs: ArrowSchema | ArrowArray) -> None:
    for struct in structs:
        struct.release(c.addressof(struct))


class Library:
    """A demo's C library. Cleave's own functions can be called through it too."""

    def __init__(self, name: str) -> None:
        path = BUILD / "demos" / f"lib{name}.so"
        if not path.exists():
            sys.exit(f"{path} is missing: build Cleave first, or set CLEAVE_BUILD")
        self.functions = c.CDLL(str(path.resolve()))
        self.functions.cleave_error_message.restype = c.c_char_p

    def call(self, name: str, *arguments: Any) -> None:
        if self.functions[name](*arguments) != 0:
            sys.exit(self.functions.cleave_error_message().decode(errors="replace"))


def gpu_obstacle(library: str) -> str | None:
    """Why CuPy or Numba cannot be used here, if it cannot."""
    try:
        cuda = importlib.import_module(f"{library}.cuda")
        return None if cuda.is_available() else f"{library} finds no GPU"
    except Exception as error:  # a library that does not suit this NumPy fails in many ways
        return f"{library} cannot be imported: {error!r}"


def parse_arguments(parser: argparse.ArgumentParser) -> argparse.Namespace:
    """Adds --library, and settles "auto"."""
    parser.add_argument(
        "--library",
        choices=("auto", "cupy", "numba", "numpy"),
        default="auto",
        help="auto takes CuPy or Numba if there is a GPU, and else NumPy with pyarrow",
    )
    arguments = parser.parse_args()
    if arguments.library == "auto":
        usable = (library for library in ("cupy", "numba") if not gpu_obstacle(library))
        arguments.library = next(usable, "numpy")
    elif arguments.library != "numpy" and (obstacle := gpu_obstacle(arguments.library)):
        print(obstacle, file=sys.stderr)
        sys.exit(SKIPPED)
    return arguments
