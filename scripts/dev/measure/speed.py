"""How long a chore takes with the real model, beside one bare model call, as a Markdown table.

The two take turns on one server, in runs of several chores, so that its cache is as warm as in real use.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import tomllib

from harness import Executor, Json, container
from report import Row, print_table

EVAL = Path(__file__).parents[3] / "src/eval"
HELPERS = (EVAL / "helpers.sh").read_text()
WARM_UP, *OTHERS = tomllib.loads((EVAL / "suite/tuning.toml").read_text())["task"]
CHORES = OTHERS[::3]
# The baseline. It must not follow the product's own prompt.
BARE_PROMPT = [
    (
        "system",
        "You are a Linux shell expert. Reply with one short bash block that does the whole task, and "
        "nothing else. Use relative paths and the exact file names.",
    ),
    ("user", "Task: copy the png images to art/old\nFiles: a.png b.png notes.md"),
    ("assistant", "```bash\nmkdir -p art/old\ncp *.png art/old/\n```"),
    ("user", "Task: wait.sh should wait 5 seconds. Then run it\nFiles: wait.sh\n$ cat wait.sh\nsleep 50"),
    ("assistant", "```bash\nsed -i 's/sleep 50/sleep 5/' wait.sh\nbash wait.sh\n```"),
]
PREVIEW_BYTES = 400


@dataclass
class Chore:
    seconds: float
    first_result_seconds: float
    summary: str
    output: str
    calls: int
    passed: bool = False


Contender = Callable[[str, Executor, str], Chore]


def bare_call(_name: str, executor: Executor, request: str) -> Chore:
    """One reply to the request, the listing and the start of each named file, run unchecked."""
    start = time.perf_counter()
    names = executor.run("ls -p")["output"].splitlines()
    facts = f"Task: {request}\nFiles: {' '.join(names)}"
    for name in [name for name in names if name in request and not name.endswith("/")]:
        if text := executor.call("read_file", path=name, max_bytes=PREVIEW_BYTES).get("content"):
            facts += f"\n$ cat {name}\n{text.rstrip()}"
    body = {
        "model": os.environ["HH_TOOLS_MODEL"],
        "messages": [{"role": role, "content": text} for role, text in [*BARE_PROMPT, ("user", facts)]],
        "stream": False,
        "shift": False,
        "options": {"temperature": 0, "num_ctx": 4096, "num_predict": 512, "repeat_penalty": 1},
    }
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(os.environ["OLLAMA_HOST"] + "/api/chat", json.dumps(body).encode()) as response:
        block = re.search(r"```\w*\n(.*?)```", json.load(response)["message"]["content"], re.DOTALL)
    output = executor.call("run_shell", command=block[1])["output"] if block else ""
    seconds = time.perf_counter() - start
    return Chore(seconds, seconds, output, output, calls=1)


def hh_tools(name: str, _executor: Executor, request: str) -> Chore:
    command = [os.environ["HH_TEST_BINARY"], "run", "--allow", "--events", "--container", name, "--", request]
    start = time.perf_counter()
    with tempfile.TemporaryDirectory() as state:
        environment = {**os.environ, "XDG_STATE_HOME": state}
        with subprocess.Popen(
            command, env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE
        ) as run:
            assert run.stdout
            events = [(time.perf_counter() - start, json.loads(line)) for line in run.stdout]
    seconds, final = events[-1]
    if final["status"] == "error":
        raise RuntimeError(final["summary"])
    first = next(at for at, event in events if event["event"] in ("rehearsal", "result", "final"))
    return Chore(seconds, first, final["summary"], final["last_output"], final["model_calls"])


def graded(contender: Contender, task: Json) -> Chore:
    with container() as name, closing(Executor(name)) as executor:
        executor.run(HELPERS + task.get("setup", ""))
        chore = contender(name, executor, task["request"])
        answer = {"SUMMARY": chore.summary, "LAST_OUTPUT": chore.output}
        chore.passed = (
            executor.call("run_shell", command=HELPERS + task["check"], env=answer)["exit_code"] == 0
        )
        return chore


def rows(turns: list[list[Json]]) -> Iterator[Row]:
    ours: list[Chore] = []
    bare: list[Chore] = []
    for turn in turns:
        for contender, chores in (hh_tools, ours), (bare_call, bare):
            # It takes the server's cache back from the other.
            graded(contender, WARM_UP)
            chores += [graded(contender, task) for task in turn]
    floor = statistics.fmean(chore.seconds for chore in bare)
    for measure, times, most in [
        ("a warm chore", [chore.seconds for chore in ours], 1.8),
        ("its first result on the screen", [chore.first_result_seconds for chore in ours], 1.2),
    ]:
        mean = statistics.fmean(times)
        beside = f"{mean / floor:.2f} times a bare call, {floor:.1f} s"
        yield Row(measure, f"{mean:.1f} s", beside, f"at most {most} times", mean <= most * floor)
    passed, bare_passed = (sum(chore.passed for chore in chores) for chores in (ours, bare))
    yield Row(
        "passed", f"{passed} of {len(ours)}", f"a bare call {bare_passed}", "no fewer", passed >= bare_passed
    )
    yield Row("model calls", f"{statistics.fmean(chore.calls for chore in ours):.1f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="scripts/dev/measure.sh speed", description=__doc__)
    parser.add_argument("--quick", action="store_true", help="three chores, to try it out")
    chosen = [CHORES[:3]] if parser.parse_args().quick else [CHORES[::2], CHORES[1::2]]
    sys.exit(print_table(f"{os.environ['HH_TOOLS_MODEL']}, means.", rows(chosen)))
