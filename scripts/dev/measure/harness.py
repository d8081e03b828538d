"""A throwaway container, the servers in it that the measurements talk to, and their timing."""

import contextlib
import json
import os
import random
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from typing import Any

Json = dict[str, Any]
MIB = 1 << 20


@contextlib.contextmanager
def container(*flags: str) -> Iterator[str]:
    """Starts the test image with the binary under test, and yields the container's name."""
    name = f"hh-measure-{os.getpid()}"
    fixed = ["--detach", "--init", "--network=none", "--workdir=/root", f"--name={name}"]
    try:
        podman("run", *fixed, *flags, os.environ["HH_TEST_IMAGE"], "sleep", "infinity")
        # As in the image. A mount there would split `/usr` in every view.
        podman("cp", os.environ["HH_TEST_BINARY"], f"{name}:/usr/local/bin/hh-tools")
        yield name
    finally:
        podman("rm", "--force", "--ignore", "--time=0", name)


def podman(*arguments: str) -> str:
    return subprocess.run(["podman", *arguments], check=True, stdout=subprocess.PIPE, text=True).stdout


def encode(message: Json) -> bytes:
    return json.dumps(message).encode() + b"\n"


class Resident:
    """A program behind one `podman exec -i`, spoken to in lines."""

    def __init__(self, container_name: str, *argv: str, cwd: str = "/root") -> None:
        announce = ["sh", "-c", 'echo $$; exec "$@"', "sh"]
        command = ["podman", "exec", "-i", f"--workdir={cwd}", container_name, *announce, *argv]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self._process.stdin and self._process.stdout
        self._stdin, self._stdout = self._process.stdin, self._process.stdout
        self.pid = int(self.read_line())

    def write(self, line: bytes) -> None:
        self._stdin.write(line)
        self._stdin.flush()

    def read_line(self) -> bytes:
        if line := self._stdout.readline():
            return line
        raise RuntimeError(f"{self._process.args!r} ended")

    def receive(self) -> Json:
        message: Json = json.loads(self.read_line())
        return message

    def close(self) -> None:
        self._process.communicate()


class Shell(Resident):
    """A bare `sh`: the floor for speed, and an observer that does not disturb what it looks at."""

    def __init__(self, container_name: str) -> None:
        super().__init__(container_name, "sh")

    def run(self, command: str) -> str:
        """Runs a command that must succeed and prints whole lines."""
        self.write(f'{command}; echo "status:$?"\n'.encode())
        output = b""
        while not (line := self.read_line()).startswith(b"status:"):
            output += line
        if line != b"status:0\n":
            raise RuntimeError(f"{command} failed with {line!r}")
        return output.decode()

    def status(self, pid: int, field: str) -> int:
        """A number from /proc/PID/status. Sizes are in KiB."""
        return int(self.run(f"grep ^{field}: /proc/{pid}/status").split()[1])


class Executor(Resident):
    def __init__(self, container_name: str, cwd: str = "/root") -> None:
        super().__init__(container_name, "hh-tools", "serve", "--abort-on-eof", cwd=cwd)
        self.hello = self.receive()

    def call(self, name: str, **arguments: Any) -> Json:
        """The result of a request that must succeed."""
        self.write(encode({"id": 0, "name": name, "arguments": arguments}))
        return result_of(self.receive())

    def run(self, command: str) -> Json:
        result = self.call("run_shell", command=command, timeout=600)
        if result["exit_code"] != 0:
            raise RuntimeError(f"{command} failed: {result}")
        return result


def result_of(reply: Json) -> Json:
    if "result" not in reply:
        raise RuntimeError(f"refused: {reply}")
    result: Json = reply["result"]
    return result


def medians(
    rounds: int, *contenders: Callable[[], object], between: Callable[[], object] = lambda: None
) -> list[float]:
    """Each contender's median seconds, after a round to warm up. `between` follows each run, untimed."""
    samples: list[list[float]] = [[] for _ in contenders]
    order = list(zip(contenders, samples, strict=True))
    for _ in range(rounds + 1):
        random.shuffle(order)
        for contender, times in order:
            start = time.perf_counter()
            contender()
            times.append(time.perf_counter() - start)
            between()
    return [statistics.median(times[1:]) for times in samples]
