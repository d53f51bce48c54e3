"""How a command's time grows with its size, beyond the devices' memory."""

from benchmarks.bench import Bench
from benchmarks.table import Row


def growth_beyond_budget(b: Bench, name: str, *command: str, where: str = "") -> Row:
    small = b.scaled(400_000)
    words = [*command, "--repeat", 1, "--device-memory", "1M", "--size"]
    t = b.seconds({f"{n}": b.command(*words, n * small, devices="emu:4") for n in (1, 10)})
    work = f"{name} of {10 * small:,}{where}, with a budget of 1 MiB"
    return Row(work, t["10"], "20 times a tenth of the size", 20 * t["1"], 1)
