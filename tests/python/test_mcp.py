"""`hh-tools mcp` as the official client sees it: here under each revision, and each tool in a container."""

import base64
import json
import os
import subprocess

import anyio
import pytest
from mcp import Client, MCPError, StdioServerParameters

pytestmark = pytest.mark.anyio

REVISIONS = {"legacy": "2025-11-25", "auto": "2026-07-28", "2026-07-28": "2026-07-28"}
PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(params=REVISIONS)
def mode(request):
    return request.param


def connect(*flags, mode="auto", cwd=None):
    server = StdioServerParameters(command="hh-tools", args=["mcp", *flags], cwd=cwd, env=dict(os.environ))
    return Client(server, mode=mode, read_timeout_seconds=120)


@pytest.fixture
async def client(mode, tmp_path):
    async with connect(mode=mode, cwd=tmp_path) as connected:
        yield connected


@pytest.fixture
def box(start):
    """It lacks the binary, which the server has to bring."""
    return start("HH_TEST_IMAGE")


@pytest.fixture
async def agent(box):
    async with connect("--container", box.name) as connected:
        yield connected


async def call(client, tool, /, **arguments):
    result = await client.call_tool(tool, arguments)
    (block,) = result.content
    return result.is_error, block.text


async def text(client, tool, /, **arguments):
    is_error, said = await call(client, tool, **arguments)
    assert not is_error, said
    return said


async def until(client, wanted, said, name):
    """What the job has printed by the time that `wanted` is among it."""
    with anyio.fail_after(60):
        while wanted not in said:
            said += await text(client, "job", name=name)
    return said


async def typed(client, name, keys, wanted):
    return await until(client, wanted, await text(client, "job", name=name, input=keys), name)


def by_the_person(box, *arguments):
    command = ["hh-tools", *arguments, "--container", box.name]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


async def test_the_revision_is_agreed_and_only_reads_and_previews_are_called_harmless(client, mode):
    assert client.protocol_version == REVISIONS[mode]
    tools = (await client.list_tools()).tools
    assert {tool.name: tool.annotations.read_only_hint for tool in tools} == {
        "run_shell": False,
        "write_file": False,
        "read_file": True,
        "edit_file": False,
        "preview_shell": True,
        "undo": False,
        "start_job": False,
        "job": False,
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


async def test_a_command_says_what_it_changed_and_undo_goes_back_call_by_call(agent, box):
    box.sh("mkdir tests; echo one >tests/a; seq 5000 >big")
    await text(agent, "write_file", path="big", content="small\n")
    result = await agent.call_tool("run_shell", {"command": "rm -rf tests"})
    assert "tests" in result.content[0].text.splitlines()[-1]
    assert ("deleted", "tests/a") in [
        (it["change"], it["path"]) for it in result.structured_content["changes"]
    ]
    await text(agent, "run_shell", command="ls")
    await text(agent, "undo")
    assert box.sh("cat tests/a big") == "one\nsmall\n"
    await text(agent, "undo")
    assert box.sh("wc -l <big") == "5000\n"
    assert (await call(agent, "undo"))[0]


async def test_the_person_sees_and_undoes_what_the_model_did(agent, box):
    await text(agent, "run_shell", command="echo 'ticket 7' >>/etc/issue")
    assert "ticket 7" in by_the_person(box, "history")
    assert "+ticket 7" in by_the_person(box, "diff")
    by_the_person(box, "undo")
    assert "ticket" not in box.sh("cat /etc/issue")


async def test_undo_leaves_what_someone_else_has_changed_since(agent, box):
    await text(agent, "run_shell", command="echo mine >a; echo mine >b")
    box.sh("echo theirs >>b")
    is_error, said = await call(agent, "undo")
    assert is_error and "b" in said
    assert box.sh("ls; cat b") == "b\nmine\ntheirs\n"


async def test_an_accident_is_named(agent, box):
    box.sh("seq 9 >f")
    result = await agent.call_tool("run_shell", {"command": "sort f > f"})
    assert "[accident: " in result.content[0].text
    assert "f" in result.structured_content["accident"]


async def test_a_preview_shows_the_diff_and_changes_nothing(agent, box):
    box.sh("echo old >a.txt; echo two >b.txt")
    said = await text(agent, "preview_shell", command="sed -i s/old/new/ a.txt; mv b.txt b.md; echo fine")
    assert all(part in said for part in ["fine", "-old", "+new", "b.md"]), said
    assert box.sh("ls; cat a.txt") == "a.txt\nb.txt\nold\n"


async def test_an_edit_replaces_one_match_and_keeps_every_other_byte(agent, box):
    box.sh(r"printf 'a = 1\r\nb = 1\r\n\377' >conf")
    for old, cause in [("= 1", "2"), ("c = 1", "not")]:
        is_error, said = await call(agent, "edit_file", path="conf", old=old, new="x")
        assert is_error and cause in said, said
    await text(agent, "edit_file", path="conf", old="b = 1", new="b = 2")
    assert base64.b64decode(box.sh("base64 conf")) == b"a = 1\r\nb = 2\r\n\xff"


async def test_a_file_is_appended_to_and_read_by_lines(agent):
    await text(agent, "write_file", path="log", content="a\nb\n")
    await text(agent, "write_file", path="log", content="c\nd\n", append=True)
    assert (await text(agent, "read_file", path="log", line=2, lines=2)).startswith("b\nc")


async def test_a_picture_comes_as_a_picture(agent, box):
    box.sh(f"echo {PNG} | base64 -d >shot")
    (block,) = (await agent.call_tool("read_file", {"path": "shot"})).content
    assert (block.type, block.mime_type, block.data) == ("image", "image/png", PNG)


async def test_a_job_is_typed_into_interrupted_and_ended(agent, box):
    await until(agent, ">>>", await text(agent, "start_job", name="py", command="python3"), "py")
    said = await typed(agent, "py", r"print('\033[31m' + str(6 * 7) + '\033[0m')", "42")
    assert "\x1b" not in said
    await text(agent, "job", name="py", input="import time; time.sleep(600)")
    await typed(agent, "py", "^C", "KeyboardInterrupt")
    await typed(agent, "py", "import getpass; open('kept', 'w').write(getpass.getpass())", "Password: ")
    assert "hunter2" not in await typed(agent, "py", "hunter2", ">>>")
    assert "kept" in await typed(agent, "py", "^D", "exit=0")
    assert box.sh("cat kept") == "hunter2"
    await text(agent, "undo")
    assert box.sh("ls") == ""


async def test_a_job_s_output_is_capped_and_nothing_of_a_job_is_left(box):
    async with connect("--container", box.name) as agent:
        assert len(await text(agent, "start_job", name="loud", command="setsid sleep 777 & yes")) < 40_000
        await text(agent, "start_job", name="quiet", command="nohup sleep 888")
        assert "stopped" in await text(agent, "job", name="loud", stop=True)
        assert not box.runs("sleep 777") and box.runs("sleep 888")
    with anyio.fail_after(60):
        while box.runs("sleep 888"):
            await anyio.sleep(0.05)


async def test_a_long_command_reports_progress_and_goes_on_as_a_job(box):
    messages = []

    async def note(progress, total, message):
        messages.append(message)

    async with connect("--container", box.name, "--answer-within", "3") as agent:
        command = "echo waiting; until test -e /tmp/go; do sleep 0.1; done; echo made >result"
        first = await agent.call_tool("run_shell", {"command": command}, progress_callback=note)
        assert first.structured_content["running"] and "waiting" in messages
        box.sh("touch /tmp/go")
        said = await until(agent, "has ended", "", first.structured_content["job"])
    assert "exit=0" in said and "result" in said
    assert box.sh("cat result") == "made\n"


async def test_a_result_is_bounded_when_a_call_changes_100000_files(box):
    async with connect("--container", box.name, "--answer-within", "110") as agent:
        result = await agent.call_tool("run_shell", {"command": "seq 100000 | xargs touch"})
    assert result.structured_content["changes_total"] == 100_000
    assert len(json.dumps(result.structured_content)) < 10_000


async def test_bad_arguments_name_the_cure(agent):
    for tool, arguments, cure in [
        ("start_job", {"name": "a"}, 'needs "command"'),
        ("job", {"name": "nope"}, "the jobs are: none"),
        ("job", {"name": "a", "keys": "q"}, "it takes name, input, stop"),
        ("preview_shell", {"command": ["ls"]}, "to be a string"),
        ("edit_file", {"path": "a", "old": "b"}, "`new` is missing"),
        ("read_file", {"path": "/etc"}, "directory"),
    ]:
        is_error, said = await call(agent, tool, **arguments)
        assert is_error and cure in said, said


async def test_renames_are_shown_as_renames_and_a_collision_is_named(agent, box):
    box.sh("for n in 1 2 3; do echo photo $n >IMG_$n; done")
    command = 'for f in IMG_*; do mv "$f" "photo-${f#IMG_}"; done'
    preview = await text(agent, "preview_shell", command=command)
    assert "rename from IMG_2\nrename to photo-2" in preview and "photo 2" not in preview
    assert "[accident: " in await text(agent, "preview_shell", command='for f in IMG_*; do mv "$f" one; done')
    assert "Moved IMG_1 to photo-1, " in await text(agent, "run_shell", command=command)
    assert "restored IMG_1, IMG_2, IMG_3; removed photo-1" in await text(agent, "undo")


async def test_undo_does_not_reach_past_a_running_job_unawares(agent, box):
    await text(agent, "write_file", path="keep", content="mine")
    await until(
        agent, "ready", await text(agent, "start_job", name="sh", command="touch x; echo ready; cat"), "sh"
    )
    is_error, said = await call(agent, "undo")
    assert is_error and "the job sh is running" in said
    await text(agent, "job", name="sh", stop=True)
    await text(agent, "undo")
    assert box.sh("ls") == "keep\n"
