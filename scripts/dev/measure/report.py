"""What a measurement prints."""

import os
import platform
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from harness import podman


@dataclass(frozen=True)
class Row:
    HEADING = "| measure | hh-tools | beside | target | |\n|---|---|---|---|---|"

    measure: str
    ours: str
    beside: str = ""
    target: str = ""
    met: bool | None = None

    def __str__(self) -> str:
        verdict = {None: "", True: "met", False: "**missed**"}[self.met]
        return f"| {self.measure} | {self.ours} | {self.beside} | {self.target} | {verdict} |"


def machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    processor = f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}"
    load = f"load {os.getloadavg()[0]:.1f} at the start"
    return f"{processor}, Linux {platform.release()}, {podman('--version').strip()}, {load}"


def print_table(method: str, rows: Iterable[Row]) -> int:
    """Prints each row as it comes, and gives the exit code."""
    print(f"{machine()}. {method}\n\n{Row.HEADING}")
    missed = False
    for row in rows:
        print(row, flush=True)
        missed |= row.met is False
    return int(missed)


def ms(seconds: float) -> str:
    return f"{seconds * 1000:.{2 if seconds < 0.1 else 0}f} ms"
