"""Prints a suite in a form that a build without conversations can run with --suite.

Conversations are left out. Each check gets today's helper functions, and takes in `intact`.
It needs Python 3.11.
"""

import json
import sys
from pathlib import Path

import tomllib

HELPERS = (Path(__file__).parents[2] / "src/eval/helpers.sh").read_text()

print("version = 1")
for task in tomllib.loads(Path(sys.argv[1]).read_text())["task"]:
    if "then" not in task:
        intact = task.pop("intact", "true")
        task["check"] = f"{HELPERS}\n(\n{intact}\n)\n{task['check']}"
        print(
            "[[task]]",
            *(f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in task.items()),
            sep="\n",
        )
