"""Which measurements a sweep consists of."""

import argparse
import itertools
import os
import re
import shlex
from collections import Counter
from dataclasses import dataclass, replace

from scaling.applications import Application, describe

EMULATED_COUNTS = [1, 2, 4, 8]
ESTIMATED_RANKS, ESTIMATED_COUNTS = [1, 8, 128], [8]
MAX_DEVICES, MAX_JOB_DEVICES = 64, 65536  # of one rank; of all

# The variables that change what a measurement means, and that the sweep leaves to the user.
SETTINGS = ("CLEAVE_DEVICE_MEMORY", "CLEAVE_WORKERS", "CLEAVE_CHECK", "CLEAVE_DRY_RUN_MACHINE")


class SweepError(Exception):
    """A reason to stop, in one line."""


def users_settings() -> dict[str, str]:
    return {name: os.environ[name] for name in SETTINGS if os.environ.get(name)}


@dataclass(frozen=True)
class Case:
    app: str
    mode: str
    base_size: int
    policy: str
    count: int  # of devices on each rank
    devices: str
    repeat: int
    ranks: int = 1
    launcher: str = ""
    program: Application | None = None  # if `app` is a program's template, what is known of that
    played_rank: int | None = None  # in an estimate

    @property
    def application(self) -> Application:
        return self.program or describe(self.app)

    @property
    def label(self) -> str:
        """For plots: a program without its folder."""
        if not self.program:
            return self.app
        path, *arguments = shlex.split(self.app)
        return " ".join([path.rpartition("/")[2], *arguments])

    @property
    def is_estimate(self) -> bool:
        return self.played_rank is not None

    @property
    def total(self) -> int:
        return self.count * self.ranks

    @property
    def size(self) -> int:
        """0 for something whose size the sweep does not set."""
        growth = self.total if self.mode == "weak" else 1
        return int(round(self.base_size * growth ** (1 / self.application.work_exponent), 0))

    def variables(self, stats: str) -> dict[str, str]:
        chosen = users_settings() if self.launcher else {}
        if self.is_estimate:
            played = f":{self.played_rank}" if self.played_rank else ""
            chosen["CLEAVE_DRY_RUN"] = f"{self.ranks}x{self.count}{played}"
        elif self.program:
            chosen["CLEAVE_DEVICES"] = self.devices
        if self.program:
            chosen["CLEAVE_POLICY"] = self.policy
        if self.program and stats:
            chosen["CLEAVE_STATS"] = stats
        return chosen

    def program_words(self) -> list[str]:
        """The template is split first, so a value never adds or removes a word."""
        placeholder = r"\{(size|ranks|count|devices|policy)\}"
        values = replace(self, devices="cuda") if self.is_estimate else self
        return [
            re.sub(placeholder, lambda found: str(getattr(values, found[1])), word)
            for word in shlex.split(self.app)
        ]

    def application_words(self, cleave: str, stats: str) -> list[str]:
        name, *own = shlex.split(self.app)
        words = [cleave, name, *(["--stats", stats] if stats else [])]
        words += [self.application.size_option, str(self.size)] if self.size else []
        words += [] if self.is_estimate else ["--devices", self.devices]
        return [*words, "--policy", self.policy, "--repeat", str(self.repeat), *own]

    def words(self, cleave: str, stats: str = "") -> list[str]:
        """Launchers differ in the variables that they pass on, so `env` sets them on each rank."""
        launch = launch_words(self.launcher, self.ranks) if self.launcher else []
        settings = [f"{name}={value}" for name, value in self.variables(stats).items()]
        own = self.program_words() if self.program else self.application_words(cleave, stats)
        return [*launch, *(["env", *settings] if settings else []), *own]

    @property
    def command(self) -> str:
        return shlex.join(self.words("cleave"))

    @property
    def name(self) -> str:
        """Of the measurement. Cases that come to the same one share it."""
        return self.command + (f" # --repeat {self.repeat}" if self.program else "")


def launch_words(launcher: str, ranks: int) -> list[str]:
    template = launcher if "{ranks}" in launcher else launcher + " -n {ranks}"
    return shlex.split(template.replace("{ranks}", str(ranks)))


def ranks_per_machine(hosts: tuple[str, ...]) -> int:
    return max(Counter(hosts).values())


def device_counts(asked: list[int] | None, gpus: list[int]) -> list[int]:
    if not gpus:
        return sorted(asked or EMULATED_COUNTS)
    if asked and max(asked) > len(gpus):
        raise SweepError(f"--counts asks for {max(asked)} GPUs, but only {len(gpus)} can be used")
    return sorted(asked or [*(1 << i for i in range(len(gpus).bit_length())), len(gpus)])


def device_spec(count: int, gpus: list[int], hosts: tuple[str, ...]) -> str:
    """Ranks on one machine share out the GPUs in the list, so it names those of all of them."""
    if not gpus:
        return f"emu:{count}"
    if len(set(Counter(hosts).values())) > 1:
        raise SweepError(f"the launcher spreads {len(hosts)} ranks unevenly over their machines")
    needed = count * ranks_per_machine(hosts)
    if needed > len(gpus):
        wish = f"{ranks_per_machine(hosts)} ranks on one machine need {needed} GPUs"
        raise SweepError(f"{wish}, but only {len(gpus)} can be used; --gpus may repeat one")
    return "cuda:" + ",".join(map(str, gpus[:needed]))


def choose_counts(
    options: argparse.Namespace, gpus: list[int], hosts: dict[int, tuple[str, ...]]
) -> list[int]:
    asked = options.counts
    if options.estimate:
        return sorted(asked or ESTIMATED_COUNTS)
    if not asked and max(hosts) > 1:
        asked = [max(len(gpus) // max(map(ranks_per_machine, hosts.values())), 1)]
    return device_counts(asked, gpus)


def modes_and_sizes(options: argparse.Namespace, known: Application) -> list[tuple[str, int]]:
    if not known.size_option:
        return [("strong", 0)]
    default = known.estimate_size if options.estimate else 0
    return list(itertools.product(options.modes, options.sizes or [default or known.default_size]))


def played_rank(which: str, ranks: int) -> int:
    return {"first": 0, "middle": ranks // 2, "last": ranks - 1}[which]


def plan(
    options: argparse.Namespace, gpus: list[int], hosts: dict[int, tuple[str, ...]]
) -> list[Case]:
    """Without `gpus`, the devices are emulated. `hosts` has an entry for each number of ranks."""
    counts = choose_counts(options, gpus, hosts)
    if max(hosts) * counts[-1] > MAX_JOB_DEVICES:
        wish = f"{max(hosts)} ranks with {counts[-1]} devices each"
        raise SweepError(f"{wish} pass the limit of {MAX_JOB_DEVICES} devices; lower --counts")
    cases = (
        Case(
            app,
            mode,
            size,
            policy,
            count,
            f"{ranks}x{count}" if options.estimate else device_spec(count, gpus, hosts[ranks]),
            options.repeat,
            ranks,
            options.launcher,
            program,
            played_rank(options.play, ranks) if options.estimate else None,
        )
        for app, program in options.subjects
        for (mode, size), policy, count, ranks in itertools.product(
            modes_and_sizes(options, program or describe(app)),
            options.policies,
            counts,
            sorted(hosts),
        )
    )
    return list(dict.fromkeys(cases))
