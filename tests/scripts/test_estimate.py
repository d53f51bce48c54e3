"""The arithmetic of scripts/bench gpu-estimate, on invented counts, and the page that it fills."""

from dataclasses import dataclass

import pytest
from benchmarks import estimate, manual
from benchmarks.race import BenchError
from benchmarks.table import Row

RATES = {"bytes": 1000, "scattered_reads": 100, "scattered_writes": 10, "peer_bytes": 200}
NO_GOALS = dict.fromkeys(("speedup", "link_share", "busy_share", "launches", "cuda_calls"), 0)
ROW = {"name": "r", "family": "index", "goal": 1.25, "on_eight": False} | NO_GOALS


@dataclass
class Invented:
    """A row whose traffic needs 1 + 2 seconds of memory and 2 of the link, on each GPU."""

    row: dict
    seconds: float
    chain: tuple = (5, 5)

    def rows(self, patterns):
        return [self.row]

    def count(self, name, node, size, sms):
        least = {"bytes": 1000, "scattered_reads": 200, "scattered_writes": 0}
        least["peer_bytes"] = 400 if node.gpus > 1 else 0
        return {
            "gpus": node.gpus,
            "least": {kind: amount * sms * node.gpus for kind, amount in least.items()},
            "rates": {kind: rate * sms for kind, rate in RATES.items()},
            "seconds": self.seconds,
            "busy_seconds": 3 * node.gpus,
            "longest_warp_requests": self.chain[sms - 1],
            "request_seconds": 0.01,
            "instructions": 7 * size,
            "sector_bytes": 16 * size,
            "launches": 6 * node.gpus,
            "cuda_calls": 20 * node.gpus,
            "host_round_trips": 1,
        }


def table(double):
    return list(estimate.table_lines(double, [], one_gpu=False))


def test_an_estimate_is_held_to_its_least_time():
    assert table(Invented(ROW, 3.3))[1] == "| r | 3.20 s | 1.10 (goal 1.25, met) | 7.0 | 16.0 |"
    assert "| 2.00 (goal 1.25, **missed**) |" in table(Invented(ROW, 6))[1]


def test_work_that_one_warp_does_alone_grows_with_the_size():
    assert "| 12.8 s, one warp's | 4.40 " in table(Invented(ROW, 3.3, chain=(10, 20)))[1]


def test_eight_peers_have_goals_and_others_none():
    goals = {"speedup": 7, "link_share": 0.4, "busy_share": 0.9, "launches": 5, "cuda_calls": 25}
    *_, peers, others = table(Invented(ROW | goals | {"on_eight": True}, 4))
    assert peers.strip("| ").split(" | ")[2:] == [
        "6.25 (goal 7.00, **missed**)",
        "6.0 (goal 5, **missed**)",
        "20.0 (goal 25, met)",
        "1 (goal 0, **missed**)",
        "50% (goal 40%, met)",
        "75% (goal 90%, **missed**)",
    ]
    assert others == "| r, 8 without peers | 3.88 s | 6.25 | 6.0 | 20.0 | 1 |  | 75% |"


def test_a_section_is_replaced_only_from_the_same_machine():
    empty = "before\n<!-- results -->\n<!-- end of results -->\nafter\n"
    first = {"A": [Row("a", 1, "p", 2, 3)], "B": [Row("b", 1, "p", 4, 1)]}
    page = manual.with_results(empty, first, "AB", "one machine", "old")
    page = manual.with_results(page, {"B": [Row("b", 1, "p", 5, 1)]}, "AB", "one machine", "new")
    assert page.startswith("before\n") and page.endswith("\nafter\n")
    found = manual.rows_with_goals(page)
    assert [(row.ratio, row.goal) for rows in found.values() for row in rows] == [(2, 3), (5, 1)]
    manual.check_machine(page, "another", ["A", "B"])
    with pytest.raises(BenchError, match="another machine"):
        manual.check_machine(page, "another", ["B"])
