"""Just enough of the C API, through ctypes, to compare it with NumPy.

Any function can be called without declaring it: `runtime.call("assign", to, source, None)` for one
that returns a status, `runtime.view("index", array, "::2")` for one that returns a view. Integers
go as 64 bits, lists as int64 arrays, floats as doubles and strings as UTF-8; pass anything else as
a ctypes value, and outputs through ctypes.byref.
"""

import ctypes as c
from pathlib import Path
from typing import Any

import numpy as np

MAX_DIMS = 16
INVALID, INDEX, MEMORY, DEVICE, IO, FORMAT, UNSUPPORTED, DEADLOCK, TASK = range(1, 10)
NONE = -(2**63)


class CleaveError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class View(c.Structure):
    _fields_ = (
        ("array", c.c_void_p),
        ("dtype", c.c_void_p),
        ("offset", c.c_int64),
        ("status", c.c_int),
        ("ndim", c.c_int),
        ("lengths", c.c_int64 * MAX_DIMS),
        ("strides", c.c_int64 * 24),  # as long as the error text that shares their place
    )

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.lengths[: self.ndim])


class Layout(c.Structure):
    _fields_ = (
        ("axis", c.c_int),
        ("replicated", c.c_bool),
        ("parts", c.c_int64),
        ("shares", c.c_void_p),
        ("block", c.c_int64),
        ("tile", c.c_int64 * 2),
        ("devices", c.c_uint64),
        ("reserved", c.c_int64 * 4),
    )


class ArraySpec(c.Structure):
    """The leading members; the library takes the rest as zero. Likewise Config."""

    _fields_ = (
        ("size", c.c_size_t),
        ("name", c.c_char_p),
        ("dtype", c.c_void_p),
        ("ndim", c.c_int),
        ("fortran_order", c.c_bool),
        ("shape", c.c_int64 * MAX_DIMS),
        ("layout", Layout),
    )


class Config(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("devices", c.c_char_p),
        ("policy", c.c_char_p),
        ("placer", c.c_void_p),
        ("placer_context", c.c_void_p),
        ("device_memory", c.c_int64),
    )


class Options(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("stream", c.c_void_p),
        ("group", c.c_void_p),
        ("after", c.c_void_p),
        ("after_count", c.c_int64),
        ("done", c.c_void_p),
        ("priority", c.c_int),
        ("no_plan_cache", c.c_bool),
        ("any_order", c.c_int64),
        ("keep_dims", c.c_bool),
        ("exclusive", c.c_bool),
        ("descending", c.c_bool),
        ("right", c.c_bool),
        ("correction", c.c_double),
        ("seed_array", c.POINTER(View)),
    )


def options(**members: Any) -> Any:
    return c.byref(Options(size=c.sizeof(Options), **members))


class Variable(c.Structure):
    _fields_ = (("name", c.c_char_p), ("view", View))


def variables(views: dict[str, View]) -> tuple[Any, int]:
    """The two arguments of cleave_eval."""
    named = [Variable(name.encode(), view) for name, view in views.items()]
    return (Variable * len(named))(*named), len(named)


class Member(c.Structure):
    _fields_ = (
        ("name", c.c_char_p),
        ("dtype", c.c_void_p),
        ("offset", c.c_int64),
        ("title", c.c_char_p),
    )


def _convert(value: Any) -> Any:
    if isinstance(value, int | np.integer):
        return c.c_int64(int(value))
    if isinstance(value, float):
        return c.c_double(value)
    if isinstance(value, list | tuple):
        return (c.c_int64 * len(value))(*value)
    return str(value).encode() if isinstance(value, str | Path) else value


class Library:
    def __init__(self, path: Path) -> None:
        self.library = c.CDLL(str(path))

    def raw(self, result: Any, name: str, *arguments: Any) -> Any:
        """Calls cleave_NAME, which returns the ctypes type `result`."""
        function = self.library[f"cleave_{name}"]
        function.restype = result
        return function(*map(_convert, arguments))

    def call(self, name: str, *arguments: Any) -> None:
        status = self.raw(c.c_int, name, *arguments)
        if status != 0:
            raise CleaveError(
                status, self.raw(c.c_char_p, "error_message").decode(errors="replace")
            )

    def view(self, name: str, *arguments: Any) -> View:
        view: View = self.raw(View, name, *arguments)
        self.call("view_check", view)
        return view

    def dtype(self, given: Any) -> c.c_void_p:
        """A NumPy dtype as Cleave's. The reference is never released."""
        dtype, made = np.dtype(given), c.c_void_p()
        if dtype.subdtype is not None:
            element, shape = dtype.subdtype
            self.call("dtype_subarray", self.dtype(element), len(shape), shape, c.byref(made))
        elif dtype.names is not None:
            members = (Member * len(dtype.names))()
            for i, name in enumerate(dtype.names):
                field = (dtype.fields or {})[name]
                title = field[2].encode() if len(field) > 2 else None
                members[i] = Member(name.encode(), self.dtype(field[0]), field[1], title)
            self.call("dtype_record", members, len(members), dtype.itemsize, c.byref(made))
        else:
            self.call("dtype_parse", dtype.str[1:], c.byref(made))
        return made

    def numpy_dtype(self, address: int) -> np.dtype:
        dtype, count, shape = c.c_void_p(address), c.c_int(), c.POINTER(c.c_int64)()
        kind = chr(self.raw(c.c_int, "dtype_kind", dtype))
        if kind == "A":
            element = self.raw(c.c_void_p, "dtype_element", dtype, c.byref(count), c.byref(shape))
            return np.dtype((self.numpy_dtype(element), tuple(shape[: count.value])))
        if kind != "R":
            return np.dtype(self.raw(c.c_char_p, "dtype_code", dtype).decode())
        members = self.raw(c.POINTER(Member), "dtype_members", dtype, c.byref(count))[: count.value]
        description: Any = {
            "names": [m.name.decode() for m in members],
            "formats": [self.numpy_dtype(m.dtype) for m in members],
            "offsets": [m.offset for m in members],
            "titles": [m.title and m.title.decode() for m in members],
            "itemsize": self.raw(c.c_int64, "dtype_size", dtype),
        }
        return np.dtype(description)


class Runtime(Library):
    """A live runtime. Closing it frees its arrays, and raises any failure not yet waited for."""

    def __init__(self, path: Path, devices: str, device_memory: int = 0, policy: str = "") -> None:
        super().__init__(path)
        self.devices = devices
        self.handle = c.c_void_p()
        config = Config(c.sizeof(Config), devices.encode(), policy.encode() or None)
        config.device_memory = device_memory
        self.call("runtime_create", c.byref(config), c.byref(self.handle))

    def close(self) -> None:
        handle, self.handle = self.handle, c.c_void_p()
        self.call("runtime_destroy", handle)

    def spec(self, shape: Any, dtype: Any, fortran: bool = False, **layout: Any) -> ArraySpec:
        """`layout` holds members of cleave_layout: parts=3, axis=1, block=2, tile=(2, 3)."""
        size, made = c.sizeof(ArraySpec), self.dtype(dtype)
        return ArraySpec(size, None, made, len(shape), fortran, tuple(shape), Layout(**layout))

    def empty(self, shape: Any, dtype: Any, fortran: bool = False, **layout: Any) -> View:
        view, spec = View(), self.spec(shape, dtype, fortran, **layout)
        self.call("array_create", self.handle, c.byref(spec), c.byref(view))
        return view

    def array(self, values: np.ndarray, **layout: Any) -> View:
        """A new array that holds `values`, in their C or Fortran order, on the host."""
        view = self.empty(values.shape, values.dtype, bool(np.isfortran(values)), **layout)
        self.write(view, values)
        return view

    def write(self, view: View, values: Any) -> None:
        dense = np.zeros(view.shape, self.numpy_dtype(view.dtype))
        dense[...] = values
        self.call("write", view, c.c_void_p(dense.ctypes.data), dense.nbytes)

    def numpy(self, view: View) -> np.ndarray:
        values = np.zeros(view.shape, self.numpy_dtype(view.dtype))
        self.call("read", view, c.c_void_p(values.ctypes.data), values.nbytes)
        return values

    def output(self, name: str, *arguments: Any) -> View:
        """For an operation whose first argument is a new output: output("copy", source, None)."""
        view = View()
        self.call(name, c.byref(view), *arguments)
        return view
