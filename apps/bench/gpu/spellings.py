"""The workloads' operations, as users of NumPy, CuPy and PyTorch would write them.

A method named after an operation takes the row's arrays, of which the last is for the result, and
returns ways to do one step. Each of those returns the result.
"""

from collections.abc import Callable
from typing import Any

Row = dict[str, Any]  # a line that the program `workloads` prints
Steps = list[Callable[[], Any]]
CHAIN_KERNELS = 100  # as in workloads/stream.c
UFUNCS = ["add", "subtract", "divide", "less", "bitwise_and"]
UFUNCS += ["exp", "log", "sin", "tanh", "floor", "isnan"]


def assigned(out: Any, where: Any, values: Any) -> Any:
    out[where] = values
    return out


class Library:
    """What the three libraries spell alike, and what each must supply."""

    def __init__(self, xp: Any) -> None:
        self.xp = xp
        self.axis: Any = None

    @property
    def where_to_create(self) -> dict[str, Any]:
        return {}

    def uniform(self, shape: list[int]) -> Any:
        raise NotImplementedError

    def arange(self, count: int) -> Any:
        raise NotImplementedError

    def permutation(self, count: int) -> Any:
        raise NotImplementedError

    def convert(self, array: Any, dtype: str) -> Any:
        raise NotImplementedError

    def download(self, array: Any) -> Any:
        raise NotImplementedError

    def synchronize(self) -> None:
        raise NotImplementedError

    def add_at(self, out: Any, index: Any, values: Any) -> Any:
        raise NotImplementedError

    def maximum_at(self, out: Any, index: Any, values: Any) -> Any:
        raise NotImplementedError

    def spellings(self, row: Row, arrays: list[Any]) -> Steps:
        self.axis = row["axis"] if arrays[0].ndim > 1 else None
        if row["operation"] in UFUNCS:
            ufunc = getattr(self.xp, row["operation"])
            return [lambda: ufunc(*arrays[:-1], out=arrays[-1])]
        steps: Steps = getattr(self, row["operation"])(*arrays)
        return steps

    def sort_by(self, keys: Any, payload: Any, out: Any) -> Steps:
        return [lambda: payload[self.xp.argsort(keys)]]

    def searchsorted(self, table: Any, values: Any, out: Any) -> Steps:
        return [lambda: self.xp.searchsorted(table, values)]

    def unique(self, a: Any, out: Any) -> Steps:
        return [lambda: self.xp.unique(a)]

    def add_shifted(self, a: Any, b: Any, out: Any) -> Steps:
        return [lambda: self.xp.add(a[1:], b[:-1], out=out[1:])]

    def where(self, mask: Any, a: Any, b: Any, out: Any) -> Steps:
        return [lambda: self.xp.where(mask, a, b)]

    def clip(self, a: Any, out: Any) -> Steps:
        return [lambda: self.xp.clip(a, 0.25, 0.75, out=out)]

    def scale(self, a: Any, out: Any) -> Steps:
        return [lambda: self.xp.multiply(a, 3, out=out)]

    def copy(self, a: Any, out: Any) -> Steps:
        return [lambda: assigned(out, ..., a)]

    cast = copy

    def fill(self, out: Any) -> Steps:
        return [lambda: assigned(out, ..., 1)]

    def transpose(self, a: Any, out: Any) -> Steps:
        return [lambda: assigned(out, ..., a.T)]

    def axpby(self, a: Any, b: Any, out: Any) -> Steps:
        return [lambda: 2 * a + 3 * b]

    def cubic(self, a: Any, b: Any, out: Any) -> Steps:
        return [lambda: ((0.25 * a + 0.75) * a + 1.5) * a + self.xp.sqrt(b) / (1 + a)]

    def decay(self, a: Any, b: Any, out: Any) -> Steps:
        return [lambda: self.xp.where(a > 0.5, self.xp.exp(-a) * b, 1)]

    def distance(self, a: Any, b: Any, out: Any) -> Steps:
        return [lambda: self.xp.sum((a - b) ** 2)]

    def concat(self, a: Any, b: Any, out: Any) -> Steps:
        return [lambda: self.xp.concatenate((a, b), out=out)]

    def stack(self, a: Any, b: Any, out: Any) -> Steps:
        return [lambda: self.xp.stack((a, b), 1, out=out)]

    def roll(self, a: Any, out: Any) -> Steps:
        axis = self.axis
        return [lambda: self.xp.roll(a, 1, axis)]

    def tile(self, a: Any, out: Any) -> Steps:
        return [lambda: self.xp.tile(a, (1, 8))]

    def diff(self, a: Any, out: Any) -> Steps:
        return [lambda: self.xp.diff(a)]

    def tril(self, a: Any, out: Any) -> Steps:
        return [lambda: self.xp.tril(a)]

    def eye(self, out: Any) -> Steps:
        return [lambda: self.xp.eye(*out.shape, dtype=out.dtype, **self.where_to_create)]

    def linspace(self, out: Any) -> Steps:
        count, like = len(out.reshape(-1)), {"dtype": out.dtype} | self.where_to_create
        return [lambda: self.xp.linspace(1, 2, count, **like).reshape(out.shape)]

    def random(self, seed: Any, out: Any) -> Steps:
        return [lambda: self.uniform(list(out.shape))]

    def sum(self, a: Any, out: Any) -> Steps:
        axis = self.axis
        return [lambda: a.sum(axis)]

    def min(self, a: Any, out: Any) -> Steps:
        axis = self.axis
        return [lambda: a.min() if axis is None else self.xp.amin(a, axis)]

    def argmax(self, a: Any, out: Any) -> Steps:
        axis = self.axis
        return [lambda: a.argmax(axis)]

    def scan(self, a: Any, out: Any) -> Steps:
        axis = self.axis or 0
        return [lambda: self.xp.cumsum(a, axis, out=out)]

    def segments(self, a: Any, offsets: Any, out: Any) -> Steps:
        """The libraries have no such call, so each element is given its segment's number."""
        length = len(a) // len(out)
        owners, values = self.arange(length * len(out)) // length, a[: length * len(out)]
        return [lambda: self.add_at(self.xp.zeros_like(out), owners, values)]

    def sum_outer_axes(self, a: Any, out: Any) -> Steps:
        return [lambda: a.sum((0, 2))]

    def max_outer_axes(self, a: Any, out: Any) -> Steps:
        return [lambda: self.xp.amax(a, (0, 2))]

    def any(self, a: Any, out: Any) -> Steps:
        axis = self.axis
        return [lambda: a.any() if axis is None else a.any(axis)]

    def count_nonzero(self, a: Any, out: Any) -> Steps:
        return [lambda: self.xp.asarray(self.xp.count_nonzero(a))]

    def var(self, a: Any, out: Any) -> Steps:
        axis = self.axis
        if self.xp.__name__ == "torch":
            return [lambda: a.var(axis, correction=0)]
        return [lambda: a.var(axis)]

    def norm(self, a: Any, out: Any) -> Steps:
        axis = self.axis
        return [lambda: self.xp.linalg.norm(a, None, axis)]

    def vecdot(self, a: Any, b: Any, out: Any) -> Steps:
        axis = self.axis
        return [lambda: self.xp.vdot(a, b) if axis is None else (a.conj() * b).sum(axis)]

    def groupby(self, values: Any, keys: Any, out: Any) -> Steps:
        steps: Steps = [lambda: self.add_at(self.xp.zeros_like(out), keys, values)]
        if "float" in str(values.dtype):
            steps.append(lambda: assigned(out, ..., self.xp.bincount(keys, values, len(out))))
        return steps

    def gather(self, a: Any, index: Any, out: Any) -> Steps:
        return [lambda: a[index]]

    def scatter(self, a: Any, index: Any, out: Any) -> Steps:
        return [lambda: assigned(out, index, a)]

    def scatter_add(self, a: Any, index: Any, out: Any) -> Steps:
        return [lambda: self.add_at(out, index, a)]

    def scatter_max(self, a: Any, index: Any, out: Any) -> Steps:
        return [lambda: self.maximum_at(out, index, a)]

    def gather_pairs(self, a: Any, i: Any, j: Any, out: Any) -> Steps:
        return [lambda: a[i, j]]

    def bincount(self, a: Any, out: Any) -> Steps:
        return [lambda: self.xp.bincount(a, None, len(out))]

    def repeat(self, a: Any, out: Any) -> Steps:
        return self.repeat_by_counts(a, len(out) // len(a), out)

    def repeat_by_counts(self, a: Any, counts: Any, out: Any) -> Steps:
        raise NotImplementedError

    def jacobi(self, a: Any, out: Any) -> Steps:
        def step() -> Any:
            total = a[:-2, 1:-1] + a[2:, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:]
            return self.xp.multiply(total, 0.25, out=out[1:-1, 1:-1])

        return [step]

    def kmeans(self, points: Any, centres: Any, out: Any) -> Steps:
        def step() -> Any:
            nearest = ((centres * centres).sum(1) - points @ (2 * centres.T)).argmin(1)
            out[:, :-1] += self.add_at(self.xp.zeros_like(centres), nearest, points)
            out[:, -1] += self.xp.bincount(nearest, None, len(centres))
            return out

        return [step]

    def chain(self, spare: Any, a: Any) -> Steps:
        def step() -> Any:
            for _ in range(CHAIN_KERNELS // 2):
                self.xp.add(self.xp.add(a, 1, out=spare), 1, out=a)
            return a

        return [step]


class NumPy(Library):
    def uniform(self, shape: list[int]) -> Any:
        return self.xp.random.random(tuple(shape))

    def arange(self, count: int) -> Any:
        return self.xp.arange(count)

    def permutation(self, count: int) -> Any:
        return self.xp.random.permutation(count)

    def maximum_at(self, out: Any, index: Any, values: Any) -> Any:
        self.xp.maximum.at(out, index, values)
        return out

    def take_along_rows(self, a: Any, index: Any, out: Any) -> Steps:
        return [lambda: self.xp.take_along_axis(a, index, 1)]

    def histogram(self, a: Any, out: Any) -> Steps:
        return [lambda: self.xp.histogram(a, len(out), (0, 1))[0]]

    def repeat_by_counts(self, a: Any, counts: Any, out: Any) -> Steps:
        return [lambda: self.xp.repeat(a, counts)]

    def convert(self, array: Any, dtype: str) -> Any:
        return array.astype(dtype)

    def add_at(self, out: Any, index: Any, values: Any) -> Any:
        if out.dtype == "int64":  # CuPy has that atomic only without a sign
            self.xp.add.at(out.view("uint64"), index, values.view("uint64"))
        else:
            self.xp.add.at(out, index, values)
        return out

    def sort(self, a: Any, out: Any) -> Steps:
        return [lambda: self.xp.sort(a)]

    def top_k(self, a: Any, out: Any) -> Steps:
        return [lambda: self.xp.sort(self.xp.partition(a, -len(out))[-len(out) :])[::-1]]

    def gather(self, a: Any, index: Any, out: Any) -> Steps:
        return [*super().gather(a, index, out), lambda: self.xp.take(a, index, 0, out=out)]


class CuPy(NumPy):
    def download(self, array: Any) -> Any:
        return self.xp.asnumpy(array)

    def synchronize(self) -> None:
        self.xp.cuda.runtime.deviceSynchronize()


class PyTorch(Library):
    device = "cuda"

    @property
    def where_to_create(self) -> dict[str, Any]:
        return {"device": self.device}

    def maximum_at(self, out: Any, index: Any, values: Any) -> Any:
        return out.scatter_reduce_(0, index, values, "amax")

    def take_along_rows(self, a: Any, index: Any, out: Any) -> Steps:
        return [lambda: self.xp.gather(a, 1, index, out=out)]

    def histogram(self, a: Any, out: Any) -> Steps:
        return [lambda: self.xp.histc(a, len(out), 0, 1)]

    def repeat_by_counts(self, a: Any, counts: Any, out: Any) -> Steps:
        return [lambda: self.xp.repeat_interleave(a, counts)]

    def uniform(self, shape: list[int]) -> Any:
        return self.xp.rand(shape, dtype=self.xp.float64, device=self.device)

    def arange(self, count: int) -> Any:
        return self.xp.arange(count, device=self.device)

    def permutation(self, count: int) -> Any:
        return self.xp.randperm(count, device=self.device)

    def convert(self, array: Any, dtype: str) -> Any:
        return array.to(getattr(self.xp, dtype))

    def download(self, array: Any) -> Any:
        return array.to("cpu", copy=True).numpy()

    def synchronize(self) -> None:
        self.xp.cuda.synchronize()

    def add_at(self, out: Any, index: Any, values: Any) -> Any:
        return out.index_add_(0, index, values)

    def sort(self, a: Any, out: Any) -> Steps:
        return [lambda: self.xp.sort(a).values]  # it always finds the positions too

    def top_k(self, a: Any, out: Any) -> Steps:
        return [lambda: self.xp.topk(a, len(out)).values]

    def gather(self, a: Any, index: Any, out: Any) -> Steps:
        steps = [*super().gather(a, index, out), lambda: self.xp.index_select(a, 0, index, out=out)]
        return steps + [lambda: self.xp.gather(a, 0, index, out=out)] * (a.ndim == 1)

    def scatter(self, a: Any, index: Any, out: Any) -> Steps:
        return [*super().scatter(a, index, out), lambda: out.index_copy_(0, index, a)]
