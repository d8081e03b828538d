"""What a rehearsal in a new view costs, beside the same command plain and in bare overlays.

The bare overlays are bubblewrap's, or where that cannot run those of an `unshare` and `mount` script. They
cover the top-level directories that have no mounts below them, so not `/` or `/etc`, and nothing is observed.
All three are started by an executor, and take turns in a shuffled order.
"""

import argparse
import os
import random
import shlex
import sys
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass

from harness import Executor, Shell, container, encode, medians, result_of
from record import make_tree, paths_in_tree
from report import Row, ms, print_table

COVERED = ["/home", "/opt", "/root", "/srv", "/tmp", "/usr/share", "/var"]
BUBBLEWRAP = "/bubblewrap"
PACKAGE_FILES = 100


@dataclass(frozen=True)
class Scale:
    rounds: int
    slow_rounds: int
    crowd: int
    searched: int


FULL = Scale(rounds=200, slow_rounds=21, crowd=500_000, searched=10_000)
QUICK = Scale(rounds=20, slow_rounds=3, crowd=2000, searched=1000)


def in_bubblewrap(command: str) -> str:
    overlays = " ".join(f"--overlay-src {top} --tmp-overlay {top}" for top in COVERED)
    fixed = "--unshare-user --cap-add ALL --ro-bind / / --dev-bind /dev /dev"
    return f"{BUBBLEWRAP}/bin/bwrap {fixed} {overlays} bash -c {shlex.quote(command)}"


def in_unshare(command: str) -> str:
    script = f"""set -e; mount -t tmpfs tmpfs /mnt
        for top in {" ".join(COVERED)}; do
            mkdir -p /mnt/upper$top /mnt/work$top
            layers=lowerdir=$top,upperdir=/mnt/upper$top,workdir=/mnt/work$top
            mount -t overlay overlay -o $layers,userxattr $top
        done
        cd "$PWD"; {command}"""
    return f"unshare --map-root-user --mount bash -c {shlex.quote(script)}"


@dataclass(frozen=True)
class Times:
    rehearsed: float
    plain: float
    peer: float


class Bench:
    def __init__(self, name: str, scale: Scale) -> None:
        self.name = name
        self.scale = scale
        self.shell = Shell(name)
        runs = self.shell.run(f"{in_bubblewrap('echo runs')} 2>&1 || true") == "runs\n"
        self.peer, self.wrap = ("bubblewrap", in_bubblewrap) if runs else ("`unshare`", in_unshare)

    def close(self) -> None:
        self.shell.close()

    def rows(self) -> Iterator[Row]:
        scale = self.scale
        for files in 10, scale.crowd:
            cwd = self.prepare(f"true-{files}", f"seq {files} | xargs touch")
            times = self.compare(cwd, "true", scale.rounds)
            more = times.rehearsed - times.plain
            row = self.row(f"`true` among {files:,} files", times, f"{ms(more)} more")
            yield Row(*row, "at most 15 ms more", more <= 0.015)

        cwd = self.prepare("search", f"{make_tree(scale.searched, lines=500)} && echo needle >tree/needle")
        times = self.compare(cwd, "grep -r needle tree", scale.slow_rounds)
        ratio = times.rehearsed / times.plain
        row = self.row(f"`grep -r` over {scale.searched:,} files", times, f"{ratio:.2f} times the time")
        yield Row(*row, "at most 2 times", ratio <= 2)

        cwd = self.prepare("package", make_package())
        least = paths_in_tree(PACKAGE_FILES)
        times = self.compare(cwd, "dpkg -i tree.deb", scale.slow_rounds, least, reverse="dpkg -P tree")
        cost = f"{times.rehearsed / times.plain:.2f} times the time"
        yield Row(*self.row(f"`dpkg -i` of {PACKAGE_FILES} files", times, cost))

    def row(self, measure: str, times: Times, cost: str) -> tuple[str, str, str]:
        return measure, ms(times.rehearsed), f"plain {ms(times.plain)}: {cost}. {self.peer} {ms(times.peer)}"

    def prepare(self, directory: str, script: str) -> str:
        cwd = f"/root/{directory}"
        self.shell.run(f"mkdir {cwd} && (cd {cwd} && {script}) && sync")
        return cwd

    def compare(
        self, cwd: str, command: str, rounds: int, least_changes: int = 0, reverse: str = ""
    ) -> Times:
        with closing(Executor(self.name, cwd)) as executor:
            if (support := executor.call("rehearsal_support"))["view"] != "overlay":
                raise RuntimeError(f"no overlay: {support}")

            def tidy() -> None:
                executor.call("end_rehearsal")
                # The kernel frees a view's mounts meanwhile, which the next contender is not to pay for.
                executor.run(f"{reverse or ':'}; sleep 0.02")

            times = medians(
                rounds,
                lambda: rehearse(executor, command, least_changes),
                lambda: executor.run(command),
                lambda: executor.run(self.wrap(command)),
                between=tidy,
            )
            return Times(*times)


def rehearse(executor: Executor, command: str, least_changes: int) -> None:
    arguments = {"name": "run_shell", "arguments": {"command": command}, "fresh": True}
    executor.write(encode({"name": "rehearse", "arguments": arguments}))
    result = result_of(executor.receive())
    if result["outside"] or result["reply"]["result"]["exit_code"] or len(result["changes"]) < least_changes:
        raise RuntimeError(f"`{command}` was not rehearsed to its end: {result}")


def make_package() -> str:
    control = r"Package: tree\nVersion: 1\nArchitecture: all\nMaintainer: nobody\nDescription: files\n"
    fill = f"(cd p/usr/share && {make_tree(PACKAGE_FILES, lines=500)})"
    build = f"printf '{control}' >p/DEBIAN/control && dpkg-deb --build p tree.deb"
    return f"mkdir -p p/DEBIAN p/usr/share && {fill} && {build}"


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/dev/measure.sh rehearse", description=__doc__)
    parser.add_argument("--quick", action="store_true", help="small sizes and few rounds, to try it out")
    scale = QUICK if parser.parse_args().quick else FULL
    random.seed(0)
    method = f"Medians of {scale.rounds} runs, or of {scale.slow_rounds} slow ones."
    prefix = os.environ.get("HH_TEST_BUBBLEWRAP")
    flags = [f"--volume={prefix}:{BUBBLEWRAP}:ro"] if prefix else []
    with container(*flags) as name, closing(Bench(name, scale)) as bench:
        return print_table(method, bench.rows())


if __name__ == "__main__":
    sys.exit(main())
