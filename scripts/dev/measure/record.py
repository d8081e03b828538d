"""What recording an action costs, beside the same command unrecorded, as a Markdown table.

A recorded run is `begin_action`, `run_shell` and `end_action`. Each is a task of its own, whose
`checkpoint` and `end_task` are timed apart. Recorded and plain runs take turns, in a shuffled order.
"""

import argparse
import random
import statistics
import sys
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass

from harness import Executor, Shell, container, medians
from report import Row, ms, print_table

FILES_PER_DIRECTORY = 100
# Outside every working directory, where a comparison of that directory would not find it.
PROBE = "/opt/probe"


@dataclass(frozen=True)
class Scale:
    rounds: int
    slow_rounds: int
    crowd: int
    searched: int
    small_archive: int
    large_archive: int
    changed: int


FULL = Scale(
    rounds=1000,
    slow_rounds=21,
    crowd=500_000,
    searched=10_000,
    small_archive=1200,
    large_archive=12_000,
    changed=100_000,
)
QUICK = Scale(
    rounds=50, slow_rounds=3, crowd=2000, searched=1000, small_archive=100, large_archive=1200, changed=2000
)


class Recorder(Executor):
    """An executor that always has a task open."""

    def __init__(self, container_name: str, cwd: str) -> None:
        super().__init__(container_name, cwd)
        self.turnovers: list[float] = []
        self._has_acted = False
        self.call("checkpoint", task="measure")

    def act(self, command: str, changes: int) -> None:
        """Runs a command recorded. The record must be whole, and have that many changed paths."""
        self._has_acted = True
        self.call("begin_action")
        self.run(command)
        ended = self.call("end_action")
        # A list that is cut for its length may be called partial too.
        is_partial = ended["partial"] and len(ended["task"]) == changes
        if ended["task_total"] != changes or ended["undo_shortfall"] or is_partial:
            found = {field: ended[field] for field in ("task_total", "partial", "undo_shortfall")}
            raise RuntimeError(f"`{command}` was not recorded with {changes} changes: {found}")

    def next_task(self) -> None:
        if self._has_acted:
            self._has_acted = False
            start = time.perf_counter()
            self.call("end_task")
            self.call("checkpoint", task="measure")
            self.turnovers.append(time.perf_counter() - start)

    def prove_recording(self, command: str, reverse: str, changes: int) -> None:
        """The timed commands leave no change, so their records look the same as none at all."""
        for step in command, reverse:
            self.act(step, changes)
            self.next_task()


@dataclass(frozen=True)
class Comparison:
    recorded: float
    plain: float
    turnover: float
    peak_mib: float

    def by_difference(self, measure: str, most_ms: float) -> Row:
        more = self.recorded - self.plain
        return self._row(measure, f"{ms(more)} more", f"{most_ms} ms more", more * 1000 <= most_ms)

    def by_ratio(self, measure: str, most: float) -> Row:
        ratio = self.recorded / self.plain
        return self._row(measure, f"{ratio:.2f} times the time", f"{most} times", ratio <= most)

    def _row(self, measure: str, cost: str, limit: str, met: bool) -> Row:
        ours = f"{ms(self.recorded)}, and {ms(self.turnover)} between tasks"
        return Row(measure, ours, f"unrecorded {ms(self.plain)}: {cost}", f"at most {limit}", met)


class Bench:
    def __init__(self, name: str, scale: Scale) -> None:
        self.name = name
        self.scale = scale
        self.shell = Shell(name)

    def close(self) -> None:
        self.shell.close()

    def rows(self) -> Iterator[Row]:
        scale = self.scale
        ordinary = []
        for files in 10, scale.crowd:
            ordinary.append(self.true_among(files))
            yield ordinary[-1].by_difference(f"`true` among {files:,} files", 2)
        ordinary.append(self.search(scale.searched))
        yield ordinary[-1].by_ratio(f"`grep -r` over {scale.searched:,} files", 1.1)
        ordinary.append(self.unpack_and_delete(scale.small_archive))
        yield ordinary[-1].by_ratio(f"unpacking and deleting {scale.small_archive:,} files", 1.6)
        ordinary.append(self.unpack_real_files(scale.small_archive))
        yield ordinary[-1].by_ratio("the same with Python's own files, from a `.tar.gz`", 1.6)
        peak = max(comparison.peak_mib for comparison in ordinary)
        yield memory_row("peak memory after any of the above", peak, 8)
        large = self.unpack_and_delete(scale.large_archive)
        yield large.by_ratio(f"unpacking and deleting {scale.large_archive:,} files", 1.6)
        yield memory_row("peak memory for that", large.peak_mib, 64)
        yield from self.large_tasks(scale.changed)

    def true_among(self, files: int) -> Comparison:
        cwd = self.prepare(f"true-{files}", f"seq {files} | xargs touch")
        return self.compare(cwd, "true", self.scale.rounds)

    def search(self, files: int) -> Comparison:
        cwd = self.prepare("search", f"{make_tree(files, lines=500)} && echo needle >tree/needle")
        return self.compare(cwd, "grep -r needle tree", self.scale.slow_rounds * 5)

    def unpack_and_delete(self, files: int) -> Comparison:
        cwd = self.prepare(f"unpack-{files}", make_archive(files, lines=500))
        with closing(Recorder(self.name, cwd)) as recorder:
            recorder.prove_recording("tar xf tree.tar", "rm -r tree", paths_in_tree(files))
        return self.compare(cwd, "tar xf tree.tar && rm -r tree", self.scale.slow_rounds)

    def unpack_real_files(self, files: int) -> Comparison:
        names = f"find /usr/lib/python3* /usr/share -type f | head -n {files}"
        cwd = self.prepare("unpack-real", f"{names} | tar czf tree.tar.gz -T - --transform s,^,tree/,")
        return self.compare(cwd, "tar xf tree.tar.gz && rm -r tree", self.scale.slow_rounds)

    def large_tasks(self, files: int) -> Iterator[Row]:
        cwd = self.prepare("large", make_archive(files, lines=20))
        for verb, command, changes in [
            ("creates", "tar xf tree.tar", paths_in_tree(files)),
            ("rewrites", "for file in tree/*/*; do echo new >$file; done", files),
            ("deletes", "rm -r tree", paths_in_tree(files)),
        ]:
            with closing(Recorder(self.name, cwd)) as recorder:
                recorder.act(command, changes)
                recorder.next_task()
                peak = self.peak_mib(recorder)
            yield memory_row(f"peak memory after a task that {verb} {files:,} files", peak, 64)

    def prepare(self, directory: str, script: str) -> str:
        cwd = f"/root/{directory}"
        self.shell.run(f"mkdir {cwd} && (cd {cwd} && {script}) && sync")
        return cwd

    def compare(self, cwd: str, command: str, rounds: int) -> Comparison:
        with closing(Recorder(self.name, cwd)) as recorder, closing(Executor(self.name, cwd)) as executor:
            recorded, plain = medians(
                rounds,
                lambda: recorder.act(command, changes=0),
                lambda: executor.run(command),
                between=recorder.next_task,
            )
            turnover = statistics.median(recorder.turnovers)
            recorder.prove_recording(f"touch {PROBE}", f"rm {PROBE}", changes=1)
            return Comparison(recorded, plain, turnover, self.peak_mib(recorder))

    def peak_mib(self, executor: Executor) -> float:
        return self.shell.status(executor.pid, "VmHWM") / 1024


def make_tree(files: int, lines: int) -> str:
    """A script that makes the directory `tree`, with that many files of that many lines."""
    fill = f"seq {FILES_PER_DIRECTORY * lines} | split -l {lines} - tree/$d/"
    return f"for d in $(seq {files // FILES_PER_DIRECTORY}); do mkdir -p tree/$d && {fill}; done"


def make_archive(files: int, lines: int) -> str:
    return f"{make_tree(files, lines)} && tar cf tree.tar tree && rm -r tree"


def paths_in_tree(files: int) -> int:
    return files + files // FILES_PER_DIRECTORY + 1


def memory_row(measure: str, peak_mib: float, most_mib: int) -> Row:
    return Row(measure, f"{peak_mib:.1f} MiB", "", f"at most {most_mib} MiB", peak_mib <= most_mib)


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/dev/measure.sh record", description=__doc__)
    parser.add_argument("--quick", action="store_true", help="small sizes and few rounds, to try it out")
    scale = QUICK if parser.parse_args().quick else FULL
    random.seed(0)
    method = f"Medians of {scale.rounds} runs, or of {scale.slow_rounds} or more slow ones."
    with container() as name, closing(Bench(name, scale)) as bench:
        return print_table(method, bench.rows())


if __name__ == "__main__":
    sys.exit(main())
