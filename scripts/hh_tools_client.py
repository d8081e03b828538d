"""hh-tools for an asyncio program such as the hack-house bridge. Needs Python 3.10 and nothing else.

`Executor` runs single tool calls for a loop of your own; `Task` runs hh-tools' loop. Leaving either's
`async with` block, cancelling the asyncio task or killing Python stops the command in the sandbox.
"""

from __future__ import annotations

import asyncio
import contextlib
import json
import os
import re
import signal
import tempfile
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

__all__ = ["Executor", "Sandbox", "SandboxError", "Task", "provider_settings"]

Json = dict[str, Any]

_MAX_TEXT = 4096
_MAX_LINE = 16 << 20
# Seconds for an executor to greet us, for a reply to follow its deadline, and for a process to wind down.
_PATIENCE = 20.0
# hh-tools keeps variables with such a name from the model's commands.
_KEY_VARIABLE = "HH_BRIDGE_API_KEY"
_ANTHROPIC_URL = "https://api.anthropic.com"

# What a model may say. The executor knows more requests and arguments, which are the host's.
_TOOLS = {
    "run_shell": ("command",),
    "write_file": ("path", "content"),
    "read_file": ("path", "offset"),
}

# The places where `hh-tools sandbox install` puts the executor, in the order that `hh-tools run` tries.
_LAUNCH = """uid=$(id -u)
for dir in "${TMPDIR:-/tmp}/.hh-tools-$uid" "/var/tmp/.hh-tools-$uid" "$HOME/.cache/hh-tools"; do
    [ -O "$dir" ] && [ ! -L "$dir" ] && [ -x "$dir/hh-tools" ] && exec "$dir/hh-tools" serve --abort-on-eof
done
PATH=/usr/local/bin:$PATH exec hh-tools serve --abort-on-eof"""


class SandboxError(Exception):
    """The sandbox is not acceptable, cannot be reached, or broke the protocol."""


@dataclass(frozen=True)
class Sandbox:
    """Where commands run. `engine` and `name` may come from the room; `allow_local` must not."""

    engine: str | None = "podman"
    name: str = "hack-house"
    user: str | None = None
    allow_local: bool = False

    def __post_init__(self) -> None:
        if self.engine == "local":
            if not self.allow_local:
                raise SandboxError("the engine 'local' runs commands on this host, and needs allow_local")
        elif self.engine is None:
            raise SandboxError("no sandbox is running: start one with /sbx")
        elif self.engine not in ("podman", "docker", "multipass"):
            raise SandboxError(f"unknown engine {self.engine!r}: use podman, docker or multipass")
        elif not (isinstance(self.name, str) and re.fullmatch(r"[A-Za-z0-9][\w.-]*", self.name, re.ASCII)):
            raise SandboxError(f"{self.name!r} is not a container name")
        if self.user and self.engine == "local":
            raise SandboxError("the engine 'local' cannot choose a user")

    def _flags(self) -> list[str]:
        flags = [f"--engine={self.engine}"]
        flags += [] if self.engine == "local" else [f"--container={self.name}"]
        flags += [f"--user={self.user}"] if self.user else []
        return flags + (["--workdir=~"] if self._starts_at_home() else [])

    def _launch(self) -> list[str]:
        if self.engine == "multipass":
            prefix = ["multipass", "exec", "--no-map-working-directory", self.name, "--"]
            prefix += ["sudo", "-n", "-H", "-u", self.user] if self.user else []
        else:
            prefix = [
                str(self.engine),
                "exec",
                "-i",
                *([f"--user={self.user}"] if self.user else []),
                self.name,
            ]
        return [*prefix, "sh", "-c", f"cd || exit; {_LAUNCH}" if self._starts_at_home() else _LAUNCH]

    def _starts_at_home(self) -> bool:
        """As the room's shell does. Multipass would start in the home of its own user."""
        return self.engine == "multipass" and bool(self.user)


def provider_settings(provider: Any) -> tuple[list[str], dict[str, str]]:
    """The flags and the variables with which hh-tools asks what a provider object of the bridge asks."""
    name = getattr(provider, "name", None)
    if name not in ("ollama", "openai", "anthropic"):
        raise SandboxError(f"hh-tools cannot use the provider {name!r}: choose ollama, openai or anthropic")
    # Always given, or a server that is set for hh-tools alone would get this provider's key.
    url = getattr(provider, "host", None) or getattr(provider, "base_url", None)
    if not url and name != "anthropic":
        raise SandboxError(f"the {name} provider has neither `host` nor `base_url`")
    flags = [f"--provider={name}", f"--model={provider.model}", f"--model-url={url or _ANTHROPIC_URL}"]
    # The bridge's defaults suit a small model, which gets the same from hh-tools. A larger one needs more.
    for setting, default in (("num_ctx", 4096), ("num_predict", 512), ("num_thread", None)):
        if (value := getattr(provider, setting, None)) not in (None, default):
            flags.append(f"--{setting.replace('_', '-')}={value}")
    # Not as an argument, which every user of the host can read.
    if key := getattr(provider, "api_key", None):
        return [*flags, f"--api-key-env={_KEY_VARIABLE}"], {_KEY_VARIABLE: key}
    return flags, {}


class Executor:
    """One exec into the sandbox, which serves any number of tool calls, one at a time.

    `binary` is hh-tools on the host. It is needed only to copy itself into a sandbox that lacks it.
    """

    def __init__(
        self, sandbox: Sandbox, *, timeout: float = 60, binary: str = "hh-tools", max_line: int = _MAX_LINE
    ) -> None:
        self._sandbox = sandbox
        self._timeout = timeout
        self._binary = binary
        self._max_line = max_line
        self._child: _Child | None = None
        self._turn = asyncio.Lock()
        self._last_id = 0

    async def __aenter__(self) -> Executor:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def call(self, name: str, arguments: object) -> str:
        """Runs a model's tool call and returns what the model should read, a failure included."""
        if name not in _TOOLS:
            return f"[error: there is no tool {name[:80]!r}; use {', '.join(_TOOLS)}]"
        if not isinstance(arguments, Mapping):
            return f"[error: the arguments of {name} must be a JSON object]"
        wanted = {key: arguments[key] for key in _TOOLS[name] if key in arguments}
        if name == "run_shell":
            wanted["timeout"] = self._timeout
        try:
            text = str((await self.request(name, wanted))["text"])
        except SandboxError as error:
            text = f"[error: {error}]"
        return _printable(text[:_MAX_TEXT])

    async def request(self, name: str, arguments: Mapping[str, Any]) -> Json:
        """Sends any request of the protocol and returns the whole reply, or raises SandboxError.

        After a failure the next request attaches afresh. None is ever sent twice.
        """
        seconds = arguments.get("timeout", self._timeout) + _PATIENCE
        async with self._turn:
            try:
                self._child = self._child or await self._attach()
                return await asyncio.wait_for(self._exchange(self._child, name, arguments), seconds)
            except BaseException as error:
                await self.close()
                if isinstance(error, asyncio.TimeoutError):
                    raise SandboxError(f"the executor did not answer in {seconds:g} s") from None
                raise

    async def close(self) -> None:
        child, self._child = self._child, None
        if child:
            await child.close()

    async def _exchange(self, child: _Child, name: str, arguments: Mapping[str, Any]) -> Json:
        self._last_id += 1
        child.send({"id": self._last_id, "name": name, "arguments": dict(arguments)})
        while (reply := await child.receive()) is not None:
            if "event" in reply:
                continue
            # A request that could not be parsed is refused without its id.
            if reply.get("id") not in (self._last_id, None) or not isinstance(reply.get("text"), str):
                raise SandboxError("the executor sent something other than the reply")
            return reply
        raise SandboxError(f"the executor ended, perhaps after running the call: {await child.close()}")

    async def _attach(self) -> _Child:
        if self._sandbox.engine == "local":
            keyless = {name: value for name, value in os.environ.items() if not name.endswith("_API_KEY")}
            return await self._greet([self._binary, "serve", "--abort-on-eof"], keyless)
        launch = self._sandbox._launch()
        try:
            return await self._greet(launch)
        except SandboxError as absence:
            try:
                await self._install()
            except SandboxError as failure:
                raise SandboxError(f"no executor answers ({absence}); {failure}") from None
        return await self._greet(launch)

    async def _greet(self, argv: Sequence[str], env: Mapping[str, str] | None = None) -> _Child:
        child = await _Child.start(argv, self._max_line, env)
        try:
            hello = await asyncio.wait_for(child.receive(), _PATIENCE)
            if hello is None:
                raise SandboxError(await child.close())
            if (hello.get("hello"), hello.get("protocol")) != ("hh-tools", 1):
                raise SandboxError("the executor does not speak protocol 1")
        except BaseException as error:
            await child.close()
            if isinstance(error, asyncio.TimeoutError):
                raise SandboxError(f"the executor said nothing for {_PATIENCE:g} s") from None
            raise
        return child

    async def _install(self) -> None:
        installer = await _Child.start([self._binary, "sandbox", "install", *self._sandbox._flags()])
        complaint = await installer.close()
        if installer.process.returncode != 0:
            raise SandboxError(complaint)


class Task:
    """One `hh-tools run`, as a stream of its events. The last is always `final`, whatever goes wrong.

    `context` holds recent room messages as (role, content), and `flags` any more of `hh-tools run`.
    `provider` is the bridge's object for the model. Advice, without `allow`, needs no sandbox.
    The work is shown on the sandbox's terminal `show_on`. Events carry `mirror` lines only when it is not.
    """

    def __init__(
        self,
        text: str,
        sandbox: Sandbox | None,
        *,
        allow: bool = False,
        provider: Any = None,
        asker: str | None = None,
        context: Iterable[tuple[str, str]] = (),
        show_on: str | None = "auto",
        flags: Sequence[str] = (),
        binary: str = "hh-tools",
    ) -> None:
        self._text = text
        self._asker = asker
        self._context = list(context)
        self._provider = provider
        self._lacks_sandbox = allow and sandbox is None
        self._argv = [binary, "run", "--events", "--control", *(sandbox._flags() if sandbox else []), *flags]
        self._argv += ["--allow"] if allow else []
        self._argv += [f"--asker={asker}"] if asker else []
        # The oldest terminal on the host itself would be somebody's private one.
        if allow and sandbox and show_on is not None and (sandbox.engine, show_on) != ("local", "auto"):
            self._argv.append(f"--show-on={show_on}")
        self._is_shown = False
        self._is_cancelled = False
        self._cleanup = contextlib.AsyncExitStack()
        self._child: _Child | None = None
        self._trouble = "the task was not started: use `async with`"
        self._question: int | None = None

    async def __aenter__(self) -> Task:
        try:
            if self._lacks_sandbox:
                raise SandboxError("there is no sandbox to work in")
            flags, variables = ([], {}) if self._provider is None else provider_settings(self._provider)
            argv = [*self._argv, *flags, *self._write_context(), "--", self._text]
            self._child = await _Child.start(argv, env=os.environ | variables)
            self._cleanup.push_async_callback(self._child.close)
            if self._is_cancelled:
                self.cancel()
        except SandboxError as error:
            self._trouble = str(error)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._cleanup.aclose()

    async def __aiter__(self) -> AsyncIterator[Json]:
        try:
            while self._child and (event := await self._child.receive()) is not None:
                yield self._note(event)
                if event.get("event") == "final":
                    return
            if self._child:
                self._trouble = await self._child.close()
        except SandboxError as error:
            self._trouble = str(error)
        summary = f"[error: {self._trouble}]"
        chat = " ".join(_printable(f"† @{self._asker} {summary}" if self._asker else f"† {summary}").split())
        counts = {"turns": 0, "nudges": 0, "model_calls": 0}
        yield {
            "event": "final",
            "status": "error",
            "summary": summary,
            "chat": chat,
            "last_output": "",
            **counts,
        }

    def confirm(self, allow: bool = True) -> bool:
        """Answers the open `confirm` event. Returns whether there was one."""
        question, self._question = self._question, None
        if self._child is None or question is None:
            return False
        self._child.send({"confirm": question, "allow": allow})
        return True

    def cancel(self) -> None:
        """Stops the task and its jobs. The stream goes on to a `final` whose status is `cancelled`."""
        self._is_cancelled = True
        if self._child:
            self._child.send({"cancel": True})

    def _note(self, event: Json) -> Json:
        self._question = event.get("id") if event.get("event") == "confirm" else None
        self._is_shown |= event.get("event") == "shown"
        if self._is_shown:
            event.pop("mirror", None)
        return event

    def _write_context(self) -> list[str]:
        if not self._context:
            return []
        file = self._cleanup.enter_context(tempfile.NamedTemporaryFile(prefix="hh-tools-"))  # noqa: SIM115
        for role, content in self._context:
            line = json.dumps({"role": role, "content": content}, ensure_ascii=False) + "\n"
            file.write(line.encode(errors="replace"))
        file.flush()
        return [f"--context={file.name}"]


class _Child:
    """A process that speaks JSON lines, and takes the end of its stdin as the order to stop."""

    @classmethod
    async def start(
        cls, argv: Sequence[str], max_line: int = _MAX_LINE, env: Mapping[str, str] | None = None
    ) -> _Child:
        pipe = asyncio.subprocess.PIPE
        try:
            # Its own session keeps signals meant for us from it. A killed `podman exec` passes nothing on.
            process = await asyncio.create_subprocess_exec(
                *argv, stdin=pipe, stdout=pipe, stderr=pipe, env=env, limit=max_line, start_new_session=True
            )
        except (OSError, ValueError) as error:
            raise SandboxError(f"cannot start {argv[0]}: {error}") from error
        return cls(process)

    def __init__(self, process: asyncio.subprocess.Process) -> None:
        assert process.stdin and process.stdout and process.stderr
        self.process = process
        self._stdin = process.stdin
        self._stdout = process.stdout
        self._stderr = asyncio.ensure_future(_read_tail(process.stderr))
        self._closing: asyncio.Future[str] | None = None

    def send(self, message: Json) -> None:
        if not self._stdin.is_closing():
            self._stdin.write(json.dumps(message).encode() + b"\n")

    async def receive(self) -> Json | None:
        """The next message, or None at the end."""
        try:
            if not (line := await self._stdout.readline()):
                return None
            message = json.loads(line)
        except (ValueError, RecursionError):
            message = None
        if not isinstance(message, dict):
            raise SandboxError("hh-tools sent a line that is too long, or not a JSON object")
        return message

    async def close(self) -> str:
        """Ends the process, also if the caller is cancelled meanwhile. Returns its last words."""
        self._closing = self._closing or asyncio.ensure_future(self._wind_down())
        return await asyncio.shield(self._closing)

    async def _wind_down(self) -> str:
        if not self._stdin.is_closing():
            self._stdin.transport.abort()
        ended = asyncio.gather(self._stderr, _read_tail(self._stdout), self.process.wait())
        if (await asyncio.wait([ended], timeout=_PATIENCE))[1]:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            return "it had to be killed"
        # A usage error goes on with advice for a terminal, after a blank line.
        words = _printable(self._stderr.result().decode(errors="replace")).strip().partition("\n\n")[0]
        return " ".join(words.split()) or f"exit code {self.process.returncode}"


async def _read_tail(stream: asyncio.StreamReader) -> bytes:
    tail = b""
    while chunk := await stream.read(1 << 16):
        tail = (tail + chunk)[-1000:]
    return tail


def _printable(text: str) -> str:
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", "", text)
