"""Walks / for each line on stdin, and prints the paths whose state differs from the walk before.

The reply is one line of JSON: each path's new state, or null where it is gone.
"""

import json
import os
import stat
import sys
import time
import zlib

SKIPPED = {"/proc", "/sys", "/dev", "/var/tmp/hh-tools-undo-0"}
ROOTS = ["/", "/dev/shm"]
# A second write within one tick of the kernel's clock may leave the timestamps as they were.
TICK_NS = 20_000_000

Stamp = tuple[int, int, int, int]
cache: dict[str, tuple[Stamp, str]] = {}


def describe(path: str, status: os.stat_result) -> str:
    content = ""
    if stat.S_ISREG(status.st_mode):
        with open(path, "rb") as file:
            data = file.read()
        content = f" {len(data)} bytes {zlib.crc32(data):08x}"
    elif stat.S_ISLNK(status.st_mode):
        content = f" -> {os.readlink(path)!a}"
    return f"{stat.filemode(status.st_mode)} {status.st_uid}:{status.st_gid}{content}"


def walk() -> dict[str, str]:
    states = {}
    settled = time.time_ns() - TICK_NS
    pending = list(ROOTS)
    while pending:
        path = pending.pop()
        status = os.lstat(path)
        stamp = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        cached = cache.get(path)
        states[path] = cached[1] if cached and cached[0] == stamp else describe(path, status)
        if status.st_ctime_ns < settled:
            cache[path] = stamp, states[path]
        if stat.S_ISDIR(status.st_mode):
            pending += [entry.path for entry in os.scandir(path) if entry.path not in SKIPPED]
    return states


def readable(path: str) -> str:
    return os.fsencode(path).decode(errors="backslashreplace")


def main() -> None:
    before: dict[str, str] = {}
    for _ in sys.stdin:
        now = walk()
        changed = {path for path, _ in before.items() ^ now.items()}
        print(json.dumps({readable(path): now.get(path) for path in changed}), flush=True)
        before = now


main()
