"""The command line."""

import argparse
import re
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn, TypeVar

from scaling.applications import describe, describe_program
from scaling.plan import ESTIMATED_RANKS, MAX_DEVICES, MAX_JOB_DEVICES

T = TypeVar("T")

# Left to itself, Open MPI binds each of one or two ranks to a single core.
LAUNCHER = "mpirun --bind-to none"
LEAST_EXPONENT, MOST_EXPONENT = 0.1, 10
SWEPT_OPTIONS = ("--size", "--devices", "--policy", "--repeat", "--stats")
EXAMPLES = """examples:
  %(prog)s
  %(prog)s 'permute --no-plan-cache' --counts 1,2,4,8 --sizes 16M,256M
  %(prog)s 'jacobi --steps 20' --modes weak --policies locality,random
  %(prog)s permute --ranks 1,2,4 --launcher 'srun --mpi=pmix'
  %(prog)s --program './solver {size}' --sizes 2000 --work-exponent 2
  %(prog)s --estimate jacobi 'npb mg --class B' --ranks 1,8,128

Run the same command again to resume a sweep, or with more values to extend it."""


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}\n")


def integer(low: int, high: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not re.fullmatch("[0-9]{1,19}", text) or not low <= int(text) <= high:
            raise argparse.ArgumentTypeError(f"{text!r} is not a number from {low} to {high}")
        return int(text)

    return parse


def matching(pattern: str, description: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise argparse.ArgumentTypeError(f"{text!r} is not {description}")
        return text

    return parse


def list_of(parse: Callable[[str], T]) -> Callable[[str], list[T]]:
    return lambda text: [parse(item.strip()) for item in text.split(",")]


def size(text: str) -> int:
    matching("[1-9][0-9]{0,17}[KMGT]?", "a size such as 1000 or 16M")(text)
    return int(text.rstrip("KMGT")) << 10 * ("KMGT".find(text[-1]) + 1)


def exponent(text: str) -> float:
    matching(r"[0-9]+(\.[0-9]+)?", "a number such as 2 or 1.5")(text)
    if not LEAST_EXPONENT <= float(text) <= MOST_EXPONENT:
        raise argparse.ArgumentTypeError(f"{text} is not from {LEAST_EXPONENT} to {MOST_EXPONENT}")
    return float(text)


def words_of(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"{text!r}: {error}") from error


def command(text: str) -> str:
    if not words_of(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a command")
    return text


def application(text: str) -> str:
    words = words_of(text)
    matching("[a-z][a-z0-9_-]*", "the name of an application")(words[0] if words else "")
    for word in words:
        if word and word.partition("=")[0] in (*SWEPT_OPTIONS, describe(text).size_option):
            raise argparse.ArgumentTypeError(f"{text!r}: the sweep itself sets {word}")
    return shlex.join(words)


def make_parser(name: str) -> Parser:
    parser = Parser(
        prog=name,
        description="Sweeps your programs, or the cleave command's applications, over devices,\n"
        "ranks, sizes and policies. Writes a CSV file, and plots of time, efficiency,\n"
        "bytes moved and memory balance.",
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add(
        "apps",
        metavar="APP",
        nargs="*",
        type=application,
        help="an application with its own options, quoted (default: permute and reduce)",
    )
    add(
        "--program",
        metavar="COMMAND",
        action="append",
        type=command,
        default=[],
        help="a program of yours with its arguments, quoted, in which {size}, {ranks}, {count}, "
        "{devices} and {policy} are replaced; no shell runs it; may be given several times",
    )
    add(
        "--work-exponent",
        metavar="E",
        type=exponent,
        help="a program's work grows as its size to this power (default: 1)",
    )
    add(
        "--data-exponent",
        metavar="E",
        type=exponent,
        help="and its memory as this one (default: the same)",
    )
    add(
        "--estimate",
        action="store_true",
        help="estimate from dry runs, which need no GPUs and no MPI (default: 1, 8 and 128 ranks "
        "of 8 GPUs)",
    )
    add(
        "--play",
        choices=("first", "middle", "last"),
        help="the rank that an estimate follows (default: first)",
    )
    add("--kind", choices=("auto", "cuda", "emu"), default="auto", help="default: cuda, else emu")
    add(
        "--gpus",
        metavar="LIST",
        type=list_of(integer(0, MAX_DEVICES - 1)),
        help="the GPUs to use, in the order in which they join; may repeat one (default: all)",
    )
    add(
        "--counts",
        metavar="LIST",
        type=list_of(integer(1, MAX_DEVICES)),
        help="numbers of devices on each rank (default: 1, 2, 4... up to all GPUs, or 8 emulated "
        "devices; with several ranks, a rank's share of the GPUs, or 1 emulated device)",
    )
    add(
        "--ranks",
        metavar="LIST",
        type=list_of(integer(1, MAX_JOB_DEVICES)),
        help="numbers of MPI ranks (default: one process, without a launcher)",
    )
    add(
        "--launcher",
        metavar="COMMAND",
        type=command,
        help="starts the ranks; their number replaces {ranks}, or else follows after -n "
        f"(default: {LAUNCHER})",
    )
    add(
        "--sizes",
        metavar="LIST",
        type=list_of(size),
        help="for --size or {size}; in weak scaling, on one device (default: by application)",
    )
    add(
        "--policies",
        metavar="LIST",
        type=list_of(matching(r"[a-z][\w:-]*", "the name of a policy")),
        help="placement policies (default: locality)",
    )
    add(
        "--modes",
        metavar="LIST",
        type=list_of(matching("strong|weak", "strong or weak")),
        help="strong keeps the size, weak the work per device (default: both)",
    )
    add(
        "--repeat",
        metavar="N",
        type=integer(0, 10**6),
        help="timed runs after the first (default: 5; in an estimate, 1)",
    )
    add(
        "--timeout",
        metavar="SECONDS",
        type=integer(1, 10**6),
        default=3600,
        help="for each measurement (default: 3600)",
    )
    add(
        "-o",
        "--output",
        metavar="FOLDER",
        type=Path,
        default=Path("scaling-results"),
        help="default: scaling-results",
    )
    add("--restart", action="store_true", help="discard the measurements in the folder")
    add("--no-plots", action="store_true", help="write the table alone")
    add("--dry-run", action="store_true", help="print the commands, and run none")
    add(
        "--cleave",
        metavar="PATH",
        type=lambda text: Path(text).absolute(),
        help="the cleave command (default: the one beside this, or this checkout's, built first)",
    )
    return parser


def check_combination(parser: Parser, options: argparse.Namespace) -> None:
    if options.gpus and options.kind == "emu":
        parser.error("--gpus does not go with --kind emu")
    if options.estimate and (options.gpus or options.launcher or options.kind != "auto"):
        parser.error("--estimate uses no devices or launcher: drop --kind, --gpus and --launcher")
    if options.launcher and not options.ranks:
        parser.error("--launcher needs --ranks")
    if options.play and not options.estimate:
        parser.error("--play needs --estimate")
    if (options.work_exponent or options.data_exponent) and not options.program:
        parser.error("--work-exponent and --data-exponent are for --program")


def choose_subjects(parser: Parser, options: argparse.Namespace) -> None:
    """What has no size is swept in strong scaling alone, beside whatever has one."""
    apps = options.apps or ([] if options.program else ["permute", "reduce --op sum"])
    options.work_exponent = options.work_exponent or 1
    exponents = options.work_exponent, options.data_exponent or options.work_exponent
    options.subjects = [(app, None) for app in apps]
    options.subjects += [(text, describe_program(text, *exponents)) for text in options.program]
    has_size = any((known or describe(app)).size_option for app, known in options.subjects)
    if not has_size and (options.sizes or "weak" in (options.modes or [])):
        lack = "the program has no {size}" if options.program else f"{apps[0]!r} has no size"
        parser.error(f"{lack} for --sizes or weak scaling to set")


def parse_options(name: str, installed_command: Path | None) -> argparse.Namespace:
    parser = make_parser(name)
    options = parser.parse_intermixed_args()
    check_combination(parser, options)
    choose_subjects(parser, options)
    options.is_installed = bool(installed_command) and not options.cleave
    checkout = Path(__file__).resolve().parents[2]
    options.cleave = options.cleave or installed_command or checkout / "build/bin/cleave"
    options.sweeps_policies = bool(options.policies)
    options.policies = options.policies or ["locality"]
    options.modes = options.modes or ["strong", "weak"]
    options.play = options.play or "first"
    if options.repeat is None:
        options.repeat = 1 if options.estimate else 5
    if options.estimate:
        options.ranks, options.launcher = options.ranks or ESTIMATED_RANKS, ""
    else:
        options.launcher = (options.launcher or LAUNCHER) if options.ranks else ""
    return options
