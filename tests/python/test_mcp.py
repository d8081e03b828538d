"""`hh-tools mcp` as the official client sees it, with a handshake and without."""

import os

import anyio
import pytest
from mcp import Client, MCPError, StdioServerParameters

pytestmark = pytest.mark.anyio

REVISIONS = {"legacy": "2025-11-25", "auto": "2026-07-28", "2026-07-28": "2026-07-28"}


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(params=REVISIONS)
def mode(request):
    return request.param


@pytest.fixture
async def client(mode, tmp_path):
    server = StdioServerParameters(command=os.environ["HH_TEST_BINARY"], args=["mcp"], cwd=tmp_path)
    async with Client(server, mode=mode, read_timeout_seconds=60) as connected:
        yield connected


async def call(client, name, **arguments):
    result = await client.call_tool(name, arguments)
    (block,) = result.content
    return result.is_error, block.text


async def test_the_revision_is_agreed_and_three_tools_are_listed(client, mode):
    assert client.protocol_version == REVISIONS[mode]
    tools = (await client.list_tools()).tools
    assert {tool.name: tool.input_schema["required"] for tool in tools} == {
        "run_shell": ["command"],
        "write_file": ["path", "content"],
        "read_file": ["path"],
    }


async def test_the_tools_work_on_the_same_files(client, tmp_path):
    await call(client, "write_file", path="a/b.txt", content="héllo\n")
    assert (tmp_path / "a/b.txt").read_bytes() == "héllo\n".encode()
    assert await call(client, "run_shell", command="cat a/b.txt; exit 3") == (False, "exit=3\nhéllo")
    assert await call(client, "read_file", path="a/b.txt", offset=3) == (False, "llo")


async def test_a_tool_failure_is_a_result_and_an_unknown_tool_is_an_error(client):
    assert await call(client, "run_shell") == (True, "[error: run_shell: `command` is missing]")
    with pytest.raises(MCPError) as refusal:
        await call(client, "format_disk")
    assert refusal.value.error.code == -32602


async def test_cancelling_a_call_kills_its_command(client, tmp_path):
    command = "echo $$ >pid; touch ready; exec sleep 600"
    with anyio.fail_after(60):
        async with anyio.create_task_group() as calls:
            calls.start_soon(client.call_tool, "run_shell", {"command": command, "timeout": 600})
            while not (tmp_path / "ready").exists():
                await anyio.sleep(0.01)
            calls.cancel_scope.cancel()
    assert await call(client, "run_shell", command="test -e /proc/$(cat pid)") == (False, "exit=1")
