"""The executor's speed and size against its targets, as a Markdown table.

Times drift, so whatever is compared is measured in turns, in a shuffled order, within one run.
"""

import argparse
import base64
import json
import os
import random
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass

import codex
from harness import MIB, Executor, Json, Shell, container, encode, medians, podman, result_of
from report import Row, ms, print_table


@dataclass(frozen=True)
class Scale:
    rounds: int
    slow_rounds: int
    flood_mib: int
    file_mib: int
    idle_seconds: int
    files: int


FULL = Scale(rounds=2000, slow_rounds=5, flood_mib=1024, file_mib=50, idle_seconds=10, files=1_000_000)
QUICK = Scale(rounds=100, slow_rounds=2, flood_mib=64, file_mib=10, idle_seconds=1, files=20_000)


class Bench:
    def __init__(self, name: str, scale: Scale) -> None:
        self.name = name
        self.scale = scale
        self.shell = Shell(name)
        self.ours = Executor(name)
        self.codex = codex.Codex(name)

    def close(self) -> None:
        for resident in self.shell, self.ours, self.codex:
            resident.close()

    def rows(self) -> Iterator[Row]:
        yield from self.commands()
        yield from self.small_files()
        yield from self.flood()
        yield from self.large_file("text", "content", lambda size: ("x" * 63 + "\n") * (size // 64))
        yield from self.large_file("binary", "content_base64", random_base64)
        yield self.idle()
        size = os.path.getsize(os.environ["HH_TEST_BINARY"])
        peer = f"codex-exec-server {codex.BINARY.stat().st_size / 1e6:.0f} MB"
        yield Row("the static binary", f"{size / 1e6:.1f} MB", peer, "at most 10 MB", size <= 10e6)
        yield self.crowded_directory()

    def commands(self) -> Iterator[Row]:
        ours, floor, peer = medians(
            self.scale.rounds,
            lambda: self.ours.run("true"),
            lambda: self.shell.run("bash -c true"),
            lambda: self.codex.run("true"),
        )
        measure = "`run_shell` of `true`"
        beside = f"a resident `sh` starting bash {ms(floor)}: {ours / floor:.2f} times the time"
        yield Row(measure, ms(ours), beside, "at most 1.15 times", ours <= 1.15 * floor)
        beside = f"codex-exec-server {ms(peer)}: {peer / ours:.1f} times as fast"
        yield Row(measure, ms(ours), beside, "at least 2.5 times", peer >= 2.5 * ours)
        # Apart from the others, because the processes that it leaves to clean up would slow them.
        ours, one_exec = medians(
            self.scale.slow_rounds * 5,
            lambda: self.ours.run("true"),
            lambda: podman("exec", self.name, "bash", "-c", "true"),
        )
        yield Row(
            measure, ms(ours), f"a `podman exec` a call {ms(one_exec)}: {one_exec / ours:.0f} times as fast"
        )

    def small_files(self) -> Iterator[Row]:
        content = ("x" * 63 + "\n") * 64
        writes = medians(
            self.scale.rounds,
            lambda: self.ours.call("write_file", path="/root/ours", content=content),
            lambda: self.codex.write_file("/root/peer", content),
        )
        reads = medians(
            self.scale.rounds,
            lambda: require(self.ours.call("read_file", path="/root/ours")["content"] == content),
            lambda: require(self.codex.read_file("/root/peer") == content),
        )
        for tool, (ours, peer) in ("write_file", writes), ("read_file", reads):
            yield Row(f"4 KiB `{tool}`", ms(ours), f"codex-exec-server {ms(peer)}", "no slower", ours <= peer)

    def flood(self) -> Iterator[Row]:
        size = self.scale.flood_mib * MIB
        command = f"yes a line of output | head -c {size}"
        ours, piped = medians(
            self.scale.slow_rounds,
            lambda: require(self.ours.run(command)["omitted_bytes"] >= size - 4096),
            lambda: self.shell.run(f"bash -c '{command} | cat >/dev/null'"),
        )
        measure = f"{self.scale.flood_mib} MiB of output"
        beside = f"piped to `cat >/dev/null` {ms(piped)}: {ours / piped:.2f} times the time"
        yield Row(measure, ms(ours), beside, "at most 1.5 times", ours <= 1.5 * piped)
        peak = self.peak_mib(self.ours.pid)
        beside = f"codex-exec-server {self.peak_mib(self.codex.pid):.0f} MiB, without the flood"
        yield Row("peak memory after all the above", f"{peak:.1f} MiB", beside, "at most 8 MiB", peak <= 8)

    def large_file(self, kind: str, field: str, make: Callable[[int], str]) -> Iterator[Row]:
        size = self.scale.file_mib
        with closing(Executor(self.name)) as executor:
            trips = [round_trip(executor, field, make(part)) for part in (size * MIB, size * MIB // 10)]
            large, small = medians(self.scale.slow_rounds, *trips)
            peak = self.peak_mib(executor.pid)
        measure = f"a {size} MiB {kind} file, written and read"
        beside = f"a tenth of it {ms(small)}: {large / small:.1f} times the time"
        yield Row(measure, ms(large), beside, "about 10 times (at most 13)", large <= 13 * small)
        beside = f"{peak / size:.1f} times its size"
        yield Row("peak memory for that", f"{peak:.0f} MiB", beside, "at most 4 times", peak <= 4 * size)

    def idle(self) -> Row:
        def switches() -> int:
            counts = self.shell.run(f"grep -h ctxt_switches /proc/{self.ours.pid}/task/*/status")
            return sum(map(int, re.findall(r"\d+", counts)))

        self.ours.run("true")
        time.sleep(0.5)  # for its threads to go back to sleep
        before = switches()
        time.sleep(self.scale.idle_seconds)
        count = switches() - before
        return Row(f"wake-ups in {self.scale.idle_seconds} idle seconds", str(count), "", "none", count == 0)

    def crowded_directory(self) -> Row:
        self.shell.run(f"mkdir crowd empty && (cd crowd && seq {self.scale.files} | xargs touch) && sync")
        with (
            closing(Executor(self.name, "/root/crowd")) as crowd,
            closing(Executor(self.name, "/root/empty")) as empty,
        ):
            crowded, bare = medians(self.scale.slow_rounds, lambda: watch(crowd), lambda: watch(empty))
        measure = f"survey, checkpoint and one action's changes among {self.scale.files:,} files"
        return Row(measure, ms(crowded), f"in an empty directory {ms(bare)}")

    def peak_mib(self, pid: int) -> float:
        return self.shell.status(pid, "VmHWM") / 1024


def round_trip(executor: Executor, field: str, payload: str) -> Callable[[], None]:
    """Writes a file and reads it back. Python's own JSON work is done beforehand, so as not to be timed."""
    write = encode({"name": "write_file", "arguments": {"path": "large", field: payload}})
    read = encode({"name": "read_file", "arguments": {"path": "large", "max_bytes": 64 * MIB}})

    def trip() -> bytes:
        executor.write(write)
        result_of(executor.receive())
        executor.write(read)
        return executor.read_line()

    expected = trip()
    reply: Json = json.loads(expected)
    require(result_of(reply)[field] == payload)
    return lambda: require(trip() == expected)


def watch(executor: Executor) -> None:
    for request in "survey", "checkpoint", "begin_action", "end_action":
        executor.call(request)


def random_base64(size: int) -> str:
    return base64.b64encode(b"\xff" + random.randbytes(size - 1)).decode()


def require(condition: bool) -> None:
    if not condition:
        raise RuntimeError("a contender gave a wrong answer")


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/dev/measure.sh bench", description=__doc__)
    parser.add_argument("--quick", action="store_true", help="small sizes and few rounds, to try it out")
    scale = QUICK if parser.parse_args().quick else FULL
    random.seed(0)
    method = f"Medians of {scale.rounds} calls, or of {scale.slow_rounds} or more slow ones."
    with container(codex.MOUNT) as name, closing(Bench(name, scale)) as bench:
        return print_table(method, bench.rows())


if __name__ == "__main__":
    sys.exit(main())
