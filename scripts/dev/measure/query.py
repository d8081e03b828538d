"""The time and memory of a grouped sum over a CSV file, beside Miller, the sqlite3 shell and DuckDB."""

import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from report import Row, ms, print_table

RUNS = 7
MEGABYTE = 1_000_000
SQL = "SELECT region, SUM(amount) FROM t GROUP BY region"
REGIONS = ["North", "South", "East", "West", "Central", "Islands"]
# DuckDB's own time, without Python's start.
DUCKDB = """import duckdb, sys, time
start = time.perf_counter()
rows = duckdb.sql(sys.argv[1]).fetchall()
print(*(f"{region} {total}" for region, total in rows), time.perf_counter() - start, sep="\\n")"""


def write_sales(path: Path, megabytes: int) -> None:
    rng = random.Random(1)
    with path.open("w") as file:
        file.write("id,date,region,product,qty,amount\n")
        for row in range(megabytes * MEGABYTE // 47):
            day = f"2024-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}"
            product, amount = f"Widget {rng.randint(1, 5000)}", rng.randint(100, 99_999) / 100
            file.write(f"{row},{day},{rng.choice(REGIONS)},{product},{rng.randint(1, 20)},{amount:.2f}\n")


def run(command: list[str]) -> tuple[float, int, list[str]]:
    """Gives the seconds, the peak KiB and the lines."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        lines = process.stdout.read().splitlines()
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise RuntimeError(f"{command[0]} failed")
    return time.perf_counter() - start, usage.ru_maxrss, lines


def rows(path: Path) -> Iterator[Row]:
    ours = [os.environ["HH_TEST_BINARY"], "query", str(path), SQL]
    commands = {
        "hh-tools": ours,
        "Miller": [
            "mlr",
            "--icsv",
            "--onidx",
            "stats1",
            "-a",
            "sum",
            "-f",
            "amount",
            "-g",
            "region",
            str(path),
        ],
        "sqlite3": ["sqlite3", "-separator", " ", ":memory:", f".import --csv {path} t", SQL],
        "DuckDB": [sys.executable, "-c", DUCKDB, SQL.replace("FROM t", f"FROM '{path}'")],
    }
    write_sales(path, 47)
    seconds: dict[str, list[float]] = {name: [] for name in commands}
    sums = set()
    for _ in range(RUNS):
        for name, command in commands.items():
            took, _, lines = run(command)
            seconds[name].append(float(lines.pop()) if name == "DuckDB" else took)
            sums.add(frozenset((line.split()[0], round(float(line.split()[1]), 2)) for line in lines))
    if len(sums) != 1:
        raise RuntimeError(f"the sums differ: {sums}")
    own = statistics.median(seconds.pop("hh-tools"))
    for name, times in seconds.items():
        theirs, is_rival = statistics.median(times), name != "DuckDB"
        beside = f"{name} {ms(theirs)}"
        yield Row("47 MB", ms(own), beside, "faster" if is_rival else "", own < theirs if is_rival else None)
    write_sales(path, 500)
    took, peak, _ = run(ours)
    yield Row("500 MB", f"{ms(took)}, {peak // 1024} MiB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        sys.exit(
            print_table(f"`{SQL}`, the median of {RUNS} runs in turns.", rows(Path(directory, "sales.csv")))
        )
