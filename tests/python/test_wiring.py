"""The example in docs/hack-house.md, run on a stand-in for the bridge that has the same attributes."""

import asyncio
import json
import re
import sys
from collections import namedtuple
from pathlib import Path
from types import SimpleNamespace

import pytest

import hh_tools_client
from bridge_rig import wait_until

PAGE = Path(__file__).parents[2] / "docs/hack-house.md"
SLOW = "sleep 654"

Msg = namedtuple("Msg", "role content")


class AgentBridge:
    """What the example uses of hack-house's class. `ws` is a queue of the room's chat."""

    def __init__(self, provider, owner=None, harness="native"):
        self.code_provider = provider
        self.owner = owner
        self.harness = harness
        self.max_turns = 5
        self.transcript = []
        self.granted = False
        self.sbx_engine = None
        self.sbx_name = ""
        self.typing = []
        self.typed = b""

    def _is_manager(self, who):
        return who == self.owner

    def _handle_control(self, text):
        vars(self).update(json.loads(text))

    async def _serve(self, ws):
        pass

    async def _send_chat(self, ws, text):
        if getattr(ws, "is_dropped", False):
            raise ConnectionError
        ws.put_nowait(text)

    async def _send_typing(self, ws, on):
        self.typing.append(on)

    async def _send_sbx_input(self, ws, data):
        self.typed += data


class Room:
    def __init__(self, bridge):
        self.bridge = bridge
        self.chat = asyncio.Queue()

    def announce(self, **state):
        self.bridge._handle_control(json.dumps(state))

    async def ask(self, text, asker="ann"):
        await self.bridge._run_in_sandbox(self.chat, text, asker)

    async def confirm(self, sender):
        await self.bridge._confirm_pending(self.chat, sender)

    async def hear(self, words):
        while words not in (message := await asyncio.wait_for(self.chat.get(), 120)):
            print(message)
        return message


@pytest.fixture
def open_room(monkeypatch, model):
    monkeypatch.setitem(sys.modules, "agent", SimpleNamespace(__path__=[]))
    monkeypatch.setitem(sys.modules, "agent.bridge", SimpleNamespace(AgentBridge=AgentBridge, Msg=Msg))
    monkeypatch.setitem(sys.modules, "agent.hh_tools_client", hh_tools_client)
    monkeypatch.setenv("HH_TOOLS_DIALECT", "tools")
    example = {"__name__": "agent.example", "__package__": "agent"}
    exec(re.search(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)[1], example)
    ollama = SimpleNamespace(
        name="ollama", model="scripted", host=model.url, num_ctx=3000, num_predict=300, num_thread=None
    )

    def open_room(box=None, provider=ollama, **options):
        room = Room(example["HhToolsBridge"](provider, **options))
        if box:
            room.announce(granted=True, sbx_engine="podman", sbx_name=box.name)
        return room

    return open_room


@pytest.fixture
def anyio_backend():
    return "asyncio"


pytestmark = pytest.mark.anyio


async def test_a_task_runs_and_ends_with_its_basis_and_command(open_room, box, model):
    room = open_room(box)
    room.bridge.transcript.append(Msg("user", "the word is plum"))
    model.commands = ["mkdir d", "cd d\necho made >made.txt"]
    await room.ask("do the job")
    last_line = (await room.hear("† @ann")).splitlines()[-1]
    await room.bridge.worker
    assert last_line == "? done, but unverified · $ cd d ⏎ echo made >made.txt (after 1 other)"
    assert box.sh("cat d/made.txt") == "made\n"
    assert "the word is plum" in model.prompts[0]
    options = model.requests[-1][2]["options"]
    assert (options["num_ctx"], options["num_predict"]) == (3000, 300)
    assert b"# \xe2\x96\xb8 $ mkdir d\n" in room.bridge.typed
    assert room.bridge.typing[:2] == [True, False]
    assert room.bridge.transcript[-1] == ("assistant", "finished")


@pytest.mark.parametrize("harness", ["native", "simple"])
async def test_a_hosted_model_advises_without_a_grant_or_a_sandbox(open_room, model, harness):
    groq = SimpleNamespace(
        name="openai", model="big", base_url=f"{model.url}/openai/v1", api_key="made-up-key"
    )
    room = open_room(provider=groq, harness=harness)
    await room.ask("how do I list files?")
    assert await room.hear("@ann") == "† @ann Use ls."
    await room.bridge.worker
    path, headers, request = model.requests[-1]
    assert (path, request["model"]) == ("/openai/v1/chat/completions", "big")
    assert headers["Authorization"] == "Bearer made-up-key"


@pytest.mark.parametrize(
    "engine, cause", [(None, "no sandbox is running"), ("local", "allow_local"), ("device", "unknown engine")]
)
async def test_the_room_hears_why_its_sandbox_will_not_do(open_room, engine, cause):
    room = open_room()
    room.announce(granted=True, sbx_engine=engine)
    await room.ask("do the job")
    assert cause in room.chat.get_nowait()
    assert room.bridge.worker is None


async def test_the_room_hears_of_a_provider_that_we_lack(open_room):
    room = open_room(provider=SimpleNamespace(name="homemade", model="m"))
    await room.ask("do the job")
    assert "cannot use the provider 'homemade'" in await room.hear("@ann")


@pytest.mark.parametrize("owner, stranger, approver", [("olga", "ann", "olga"), (None, "bob", "ann")])
async def test_only_the_right_member_confirms(open_room, box, model, owner, stranger, approver):
    room = open_room(box, owner=owner)
    await room.confirm("olga")
    assert room.chat.get_nowait().startswith("olga: ")
    box.sh("mkdir build; touch build/kept")
    model.commands = ["rm -rf build"]
    await room.ask("clean up")
    await room.hear("allow this")
    await room.confirm(stranger)
    await room.hear("not yours to confirm")
    assert box.sh("ls") == "build\n"
    await room.confirm(approver)
    await room.bridge.worker
    assert box.sh("ls") == ""


async def test_a_second_task_is_turned_away_and_a_revoke_stops_the_first(open_room, box, model):
    room = open_room(box)
    model.commands = [SLOW]
    await room.ask("do the job")
    await asyncio.to_thread(wait_until, lambda: box.runs(SLOW))
    await room.ask("and this", "bob")
    await room.hear("bob: I am still working for ann")
    room.announce(granted=False)
    assert "cancelled" in await room.hear("† @ann")
    await room.bridge.worker
    assert not box.runs(SLOW)


async def test_a_task_outlives_a_dropped_socket_and_the_room_is_told(open_room, box, model):
    room = open_room(box)
    model.commands = ["echo made >made.txt"]
    await room.ask("do the job")
    room.chat.is_dropped = True
    await room.bridge.worker
    room.chat = asyncio.Queue()
    await room.bridge._serve(room.chat)
    assert "done" in await room.hear("† @ann")
    assert box.sh("cat made.txt") == "made\n"


async def test_the_bridge_s_default_limits_do_not_pin_a_large_model(open_room, box, model):
    large = SimpleNamespace(name="ollama", model="scripted", host=model.url, num_ctx=4096, num_predict=512)
    room = open_room(box, provider=large)
    model.commands = [f"touch {number}" for number in range(7)]
    await room.ask("do the job")
    await room.bridge.worker
    assert model.requests[-1][2]["options"]["num_ctx"] == 16384
    assert len(box.sh("ls").split()) == 7
