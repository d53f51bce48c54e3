"""Runs a command, alone or as ranks, so that none of its processes outlives the sweep."""

import contextlib
import os
import re
import signal
import subprocess
from collections.abc import Sequence
from pathlib import Path

from scaling.plan import SweepError, launch_words

SECONDS_TO_END = 10
LONGEST_MESSAGE = 1000


def end(job: subprocess.Popen[str]) -> None:
    """A launcher that is killed outright cannot end its ranks, so it is asked first."""
    with contextlib.suppress(ProcessLookupError):
        os.killpg(job.pid, signal.SIGTERM)
        try:
            job.communicate(timeout=SECONDS_TO_END)
        except subprocess.TimeoutExpired:
            os.killpg(job.pid, signal.SIGKILL)


def explain_failure(status: int, messages: str) -> str:
    """In one line: the command's own words, without the boxed paragraphs that a launcher adds."""
    ending = f"exit status {status}"
    if status < 0:
        ending = f"ended by a signal: {signal.strsignal(-status)}"
    if own := re.search(r"^cleave( \w+)?: (?!warning).*", messages, re.MULTILINE):
        return own[0]
    unboxed = re.sub(r"(?s)-{74}\n.*?\n-{74}\n", "", messages)
    signalled = re.search(r"exited on signal \d+ \(.*?\)", " ".join(messages.split()))
    words = (unboxed.strip() or messages).split()
    text = " ".join(word for word in words if word.strip("-"))[-LONGEST_MESSAGE:]
    if text and status < 0:
        return f"{text}; {ending}"
    return f"{text}; a rank {signalled[0]}" if signalled and unboxed.strip() else text or ending


def output_of(command: Sequence[str | Path], timeout: int) -> str:
    """Raises SweepError, with the command's message, if it fails."""
    with subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        errors="replace",
        start_new_session=True,
    ) as job:
        try:
            output, messages = job.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            end(job)
            raise SweepError(f"no result within {timeout} s") from None
        except KeyboardInterrupt:
            end(job)
            raise
    if job.returncode == 0:
        return output
    raise SweepError(explain_failure(job.returncode, messages))


def hosts_of(launcher: str, ranks: int, timeout: int) -> tuple[str, ...]:
    """The machine of each rank. Only the launcher knows where it puts them."""
    try:
        hosts = output_of([*launch_words(launcher, ranks), "uname", "-n"], timeout).split()
    except SweepError as error:
        raise SweepError(f"the launcher cannot start {ranks} ranks: {error}") from error
    if len(hosts) != ranks:
        raise SweepError(f"asked for {ranks} ranks, the launcher started {len(hosts)}")
    return tuple(sorted(hosts))
