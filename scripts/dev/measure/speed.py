"""How long a chore takes with the real model, beside one bare model call, as a Markdown table.

The bare call is `--harness simple` of the baseline, an older build. The two take turns on the same server.
"""

import argparse
import json
import os
import pty
import re
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from harness import Json, container
from report import Row, machine

SUITE = Path(__file__).parents[3] / "src/eval/suite/tuning.toml"
WARM_UP, *OTHERS = re.findall(r'^id = "(.*)"', SUITE.read_text(), re.MULTILINE)
CHORES = OTHERS[::3]


@dataclass(frozen=True)
class Chore:
    record: Json
    prompts: list[str]

    @property
    def seconds(self) -> float:
        return float(self.record["timing"]["total_ms"]) / 1000


class Contender:
    def __init__(self, binary: str, *flags: str) -> None:
        self._command = [binary, "eval", "--json", "--image", os.environ["HH_TEST_IMAGE"], *flags]
        self.warm: list[Chore] = []
        self.cold: list[Chore] = []
        self.tokens_read = 0.0

    def run_warm(self, ids: list[str]) -> None:
        """An unmeasured chore first takes the server's cache back from the other build."""
        previous = self._run([WARM_UP])[0].prompts[-1]
        for chore in self._run(ids):
            new_bytes = 0
            for prompt in chore.prompts:
                cached = os.path.commonprefix([previous, prompt])  # noqa: RUF071 - text, not paths
                new_bytes += len(prompt) - len(cached)
                previous = prompt
            self.tokens_read += chore.record["prompt_tokens"] * new_bytes / sum(map(len, chore.prompts))
            self.warm.append(chore)

    def run_cold(self, task_id: str) -> None:
        model = os.environ["HH_TOOLS_MODEL"]
        subprocess.run(["ollama", "stop", model], check=True, capture_output=True)
        while model in subprocess.check_output(["ollama", "ps"], text=True):
            time.sleep(0.1)
        self.cold += self._run([task_id])

    def profile(self) -> str:
        def mean(field: str) -> float:
            return statistics.fmean(chore.record[field] for chore in self.warm)

        passed = sum(chore.record["passed"] for chore in self.warm)
        done = [chore.record["passed"] for chore in self.warm if chore.record["status"] == "done"]
        cells = [f"{passed} of {len(self.warm)}", f"{done.count(False)} of {len(done)}"]
        cells += [f"{mean('model_calls'):.1f}", f"{self.tokens_read / len(self.warm):.0f}"]
        return " | ".join([*cells, f"{mean('reply_tokens'):.0f}"])

    def _run(self, ids: list[str]) -> list[Chore]:
        with tempfile.TemporaryDirectory() as scratch:
            flags = ["--only", ",".join(ids), "--results", f"{scratch}/results", "--transcripts", scratch]
            report = json.loads(subprocess.check_output([*self._command, *flags]))
            records = report["variants"][0]["tasks"]
            return [Chore(record, prompts(Path(scratch, record["id"], "model.jsonl"))) for record in records]


def prompts(transcript: Path) -> list[str]:
    lines = map(json.loads, transcript.read_text().splitlines())
    requests = [line["body"]["messages"] for line in lines if line["type"] == "request"]
    return ["".join(message["content"] for message in messages) for messages in requests]


def first_sign_of_life(container_name: str) -> float:
    """Seconds until `run` first writes to its terminal."""
    ours, theirs = pty.openpty()
    command = [
        os.environ["HH_TEST_BINARY"],
        "run",
        "--allow",
        "--container",
        container_name,
        "list the files",
    ]
    start = time.perf_counter()
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs) as process:
        os.read(ours, 1)
        seconds = time.perf_counter() - start
        process.terminate()
    os.close(ours)
    os.close(theirs)
    return seconds


def compare(measure: str, ours: list[Chore], name: str, others: list[Chore], most: float) -> Row:
    mine, theirs = (statistics.fmean(chore.seconds for chore in chores) for chores in (ours, others))
    beside = f"{name} {theirs:.1f} s: {mine / theirs:.2f} times the time"
    return Row(
        f"{measure}, mean of {len(ours)}",
        f"{mine:.1f} s",
        beside,
        f"at most {most} times",
        mine <= most * theirs,
    )


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/dev/measure.sh speed", description=__doc__)
    parser.add_argument("--quick", action="store_true", help="three chores, to try it out")
    quick = parser.parse_args().quick
    print(f"{machine()}, {os.environ['HH_TOOLS_MODEL']}.\n", flush=True)
    ours = Contender(os.environ["HH_TEST_BINARY"])
    bare = Contender(os.environ["HH_BASELINE_BINARY"], "--harness", "simple")
    baseline = Contender(os.environ["HH_BASELINE_BINARY"])
    for turn in [CHORES[:3]] if quick else [CHORES[::2], CHORES[1::2]]:
        for contender in (ours, bare):
            contender.run_warm(turn)
    for task_id in CHORES[:1] if quick else CHORES[::4]:
        for contender in (ours, bare, baseline):
            contender.run_cold(task_id)
    with container() as name:
        sign = max(first_sign_of_life(name) for _ in range(10))
    rows = [
        compare("a warm chore", ours.warm, "one bare call", bare.warm, 1.5),
        compare("the first chore on a cold server", ours.cold, "one bare call", bare.cold, 0.6),
        compare("the first chore on a cold server", ours.cold, "the baseline's loop", baseline.cold, 0.6),
        Row("the first sign of life, worst of 10", f"{sign * 1000:.0f} ms", "", "under 300 ms", sign < 0.3),
    ]
    print(Row.HEADING, *rows, sep="\n")
    print("\n| a warm chore | passed | false `done` | calls | uncached tokens read | tokens written |")
    print(f"|---|---|---|---|---|---|\n| hh-tools | {ours.profile()} |\n| one bare call | {bare.profile()} |")
    return int(any(row.met is False for row in rows))


if __name__ == "__main__":
    sys.exit(main())
