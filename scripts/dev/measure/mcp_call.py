"""What a recorded call over MCP costs, beside the same call to the executor unrecorded."""

import sys
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from typing import Any

from harness import Executor, Resident, container, encode, medians, result_of
from report import Row, ms, print_table

ROUNDS = 500
MOST_SECONDS = 0.003


class McpServer(Resident):
    def __init__(self, container_name: str) -> None:
        super().__init__(container_name, "hh-tools", "mcp")

    def call(self, name: str, changes: int, **arguments: Any) -> None:
        params = {"name": name, "arguments": arguments}
        self.write(encode({"jsonrpc": "2.0", "id": 0, "method": "tools/call", "params": params}))
        result = result_of(self.receive())
        if result["isError"] or result["structuredContent"]["changes_total"] != changes:
            raise RuntimeError(f"{name} was not recorded with {changes} changes: {result}")


def rows(name: str) -> Iterator[Row]:
    with closing(McpServer(name)) as server, closing(Executor(name, "/tmp")) as executor:
        for command, changes in ("true", 0), ("echo more >>log", 1):
            recorded, plain = medians(
                ROUNDS,
                partial(server.call, "run_shell", changes, command=command),
                partial(executor.run, command),
            )
            beside = f"unrecorded {ms(plain)}: {ms(recorded - plain)} more"
            yield Row(
                f"`{command}`", ms(recorded), beside, "at most 3 ms more", recorded - plain <= MOST_SECONDS
            )


if __name__ == "__main__":
    with container() as started:
        sys.exit(print_table(f"Medians of {ROUNDS} calls in turns.", rows(started)))
