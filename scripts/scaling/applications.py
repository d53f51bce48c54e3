"""What a sweep knows of each application: how its work grows, and what it has to move.

The least bytes are for one run on float64 data that starts spread evenly over the devices, with
no copy elsewhere, and whose work is shared evenly. With ranks for devices they
bound the bytes between ranks. docs/scaling.md derives them.
"""

import math
import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass

ITEM = 8
ON_A_GPU = 1 << 28  # elements; an estimate takes no memory, so it can keep a GPU busy
PROGRAM_SIZE = 1024  # small, since nothing is known of what a program makes of it

# From the size, the number of devices and the application with its options.
Bound = Callable[[int, int, str], float]


@dataclass(frozen=True)
class Application:
    default_size: int = 1 << 22
    work_exponent: float = 1  # the work grows as the size to this power
    data_exponent: float = 1  # and the data as this one
    least_bytes: Bound | None = None
    size_option: str = "--size"  # empty if the sweep cannot vary its size
    estimate_size: int = 0  # the default in an estimate, if that is another


def shuffle_bound(size: int, count: int, _: str) -> float:
    return ITEM * size * (count - 1) / count


def reduce_bound(_size: int, count: int, _: str) -> float:
    return ITEM * (count - 1)


def option(app: str, name: str, default: int) -> int:
    given = re.findall(rf" {name}[ =](\d+)", app)
    return int(given[-1]) if given else default


def jacobi_bound(size: int, count: int, app: str) -> float:
    cuts = min(rows + count // rows - 2 for rows in range(1, count + 1) if count % rows == 0)
    return ITEM * 2 * max(size - 2, 0) * cuts * option(app, "--steps", 100)


def kmeans_bound(_size: int, count: int, app: str) -> float:
    centres = ITEM * option(app, "--clusters", 16) * option(app, "--dimensions", 8)
    return centres * (count - 1) * max(2 * option(app, "--steps", 10) - 1, 0)


def cholesky_bound(size: int, count: int, _: str) -> float:
    return float(ITEM * size**2 / 2 * (count ** (1 / 3) - 1))


APPLICATIONS = {
    "permute": Application(least_bytes=shuffle_bound, estimate_size=ON_A_GPU),
    "sort": Application(least_bytes=shuffle_bound, estimate_size=ON_A_GPU),
    "reduce": Application(least_bytes=reduce_bound, estimate_size=ON_A_GPU),
    "jacobi": Application(1024, 2, 2, jacobi_bound, estimate_size=math.isqrt(ON_A_GPU)),
    "kmeans": Application(1 << 18, least_bytes=kmeans_bound),
    "cholesky": Application(1024, 3, 2, cholesky_bound),
    "bench": Application(8, size_option="--width"),
    "npb": Application(size_option=""),
}


def describe(app: str) -> Application:
    return APPLICATIONS.get(shlex.split(app)[0], Application())


def describe_program(template: str, work_exponent: float, data_exponent: float) -> Application:
    placeholder = "{size}" if "{size}" in template else ""
    return Application(PROGRAM_SIZE, work_exponent, data_exponent, size_option=placeholder)
