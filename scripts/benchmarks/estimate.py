"""Estimates each workload's time on H100s from the double's counts. Nothing here is a measurement.

The double's rates scale with its number of SMs, so a GPU of 2 SMs takes as long over 2^21 elements
as an H100 takes over 132 * 2^20, which is 2^27 and 3% more. The host's calls cost the same in both.
"""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from benchmarks.race import status_line
from benchmarks.table import amount, line
from benchmarks.workloads import NO_PEERS, ONE_GPU, PEERS, Double, Node, Record, nodes_of

H100_SMS = 132
ELEMENTS_PER_SM = 1 << 20
MOST_AT_ONCE = 4  # each may take a GiB
TITLE = (
    "**Estimates, not measurements**: from the test double's counts, for H100s with 2^27"
    " elements each"
)


@dataclass
class Estimate:
    """Of one step, from the counts on 1 SM and on 2, with as many elements for each SM."""

    small: Record
    counts: Record

    @property
    def chain_seconds(self) -> float:
        """The longest warp's time at full size.

        Work that spreads over the SMs gives both runs the same longest warp. What one warp does
        alone doubles, and goes on growing with the size.
        """
        first, second = (run["longest_warp_requests"] for run in (self.small, self.counts))
        requests = second + max(second - first, 0) * (H100_SMS - 2)
        return float(requests * self.counts["request_seconds"])

    @property
    def seconds(self) -> float:
        return max(float(self.counts["seconds"]), self.chain_seconds)

    def seconds_for(self, kind: str) -> float:
        """What one kind of the row's least traffic takes on each GPU."""
        return float(self.counts["least"][kind] / self.counts["rates"][kind] / self.counts["gpus"])

    @property
    def least_seconds(self) -> float:
        memory = sum(map(self.seconds_for, ("bytes", "scattered_reads", "scattered_writes")))
        return max(memory, self.seconds_for("peer_bytes"))

    @property
    def busy_share(self) -> float:
        return float(self.counts["busy_seconds"] / self.counts["gpus"] / self.seconds)

    def seconds_with_more_data(self, times: int) -> float:
        """The kernels grow with the data, and the host's part does not."""
        grown = self.counts["seconds"] + (times - 1) * self.counts["busy_seconds"]
        return max(float(grown), times * self.chain_seconds)


def estimate(double: Double, name: str, node: Node) -> Estimate:
    """Eight GPUs take long to count, so they get one SM each and no second run."""
    with status_line(f"Counting {name} on {node.name}"):
        small = double.count(name, node, ELEMENTS_PER_SM, sms=1)
        if node.gpus > 1:
            return Estimate(small, small)
        return Estimate(small, double.count(name, node, 2 * ELEMENTS_PER_SM, sms=2))


def estimates(
    double: Double, rows: Sequence[Record], node: Node
) -> Iterator[tuple[Record, Estimate]]:
    with ThreadPoolExecutor(min(len(os.sched_getaffinity(0)), MOST_AT_ONCE)) as pool:
        yield from pool.map(lambda row: (row, estimate(double, row["name"], node)), rows)


def verdict(figure: str, goal: str, is_met: bool) -> str:
    return f"{figure} (goal {goal}, {'met' if is_met else '**missed**'})"


def at_most(value: float, goal: float, form: str = "g") -> str:
    return verdict(f"{value:{form}}", f"{goal:g}", value <= goal) if goal else f"{value:{form}}"


def at_least(value: float, goal: float, form: str) -> str:
    figure = f"{value:{form}}"
    return verdict(figure, f"{goal:{form}}", value >= goal) if goal else figure


def heading(*titles: str) -> str:
    return line(titles) + "\n" + line(["---", *["--:"] * (len(titles) - 1)])


def time_for_a_row(e: Estimate) -> str:
    """For exactly 2^27 elements. scripts/lib/timings.awk reads it from the second column."""
    return amount(e.seconds * 2**27 / (H100_SMS * ELEMENTS_PER_SM), "s")


def line_for_one(row: Record, e: Estimate) -> str:
    elements = 2 * ELEMENTS_PER_SM
    chained = ", one warp's" if e.chain_seconds > e.counts["seconds"] else ""
    return line(
        [
            row["name"],
            time_for_a_row(e) + chained,
            at_most(e.seconds / e.least_seconds, row["goal"], ".2f"),
            f"{e.counts['instructions'] / elements:.1f}",
            f"{e.counts['sector_bytes'] / elements:.1f}",
        ]
    )


def line_for_eight(row: Record, node: Node, e: Estimate, alone: Estimate) -> str:
    goals = row if node.peers else dict.fromkeys(row, 0)
    trips = e.counts["host_round_trips"]
    link_share = e.seconds_for("peer_bytes") / e.seconds if node.peers else 0
    return line(
        [
            f"{row['name']}, {node.name}",
            time_for_a_row(e),
            at_least(alone.seconds_with_more_data(node.gpus) / e.seconds, goals["speedup"], ".2f"),
            at_most(e.counts["launches"] / node.gpus, goals["launches"], ".1f"),
            at_most(e.counts["cuda_calls"] / node.gpus, goals["cuda_calls"], ".1f"),
            verdict(str(trips), "0", trips == 0) if goals["launches"] else str(trips),
            at_least(link_share, goals["link_share"], ".0%") if link_share else "",
            at_least(e.busy_share, goals["busy_share"], ".0%"),
        ]
    )


def table_lines(double: Double, patterns: Sequence[str], one_gpu: bool) -> Iterator[str]:
    """Two Markdown tables, a line at a time."""
    rows, alone = double.rows(patterns), {}
    yield heading(
        "On one GPU",
        "Estimate",
        "Over the least time",
        "Instructions an element",
        "Sector bytes an element",
    )
    for row, found in estimates(double, rows, ONE_GPU):
        alone[row["name"]] = found
        yield line_for_one(row, found)
    spread = [row for row in rows if row["on_eight"] and not one_gpu]
    if spread:
        yield "\n" + heading(
            "On eight GPUs, 2^30 elements",
            "Estimate",
            "Speed-up over one",
            "Launches a GPU",
            "CUDA calls a GPU",
            "Round trips",
            "Share of the link",
            "Busy",
        )
    for node in (PEERS, NO_PEERS):
        for row, found in estimates(double, [r for r in spread if node in nodes_of(r)], node):
            yield line_for_eight(row, node, found, alone[row["name"]])
