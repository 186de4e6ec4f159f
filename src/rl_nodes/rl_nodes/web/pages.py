"""The open pages: what each is sent, which one operates, and whether that one is still there.

All of this runs in the server's thread, so that nothing that the node draws delays a command.
"""

import asyncio
import json
import math
import secrets
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, Protocol
from urllib.parse import parse_qs

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from websockets.asyncio.server import ServerConnection
from websockets.exceptions import ConnectionClosed

from rl_core.contracts.errors import RobotLearningError

MOST_PAGES = 16

_TICK_SECONDS = 0.1
_MOST_PENDING = 8  # commands of one page that wait for the robot's answer
_Share = Annotated[float, Field(ge=0, le=1)]
_Coordinate = Annotated[float, Field(ge=-1e6, le=1e6)]


class Command(BaseModel):
    """A message from a page. `seen` only says that it has shown the state of `tick`."""

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)

    do: Literal[
        "seen", "stop", "enable", "approve", "reject", "restore", "try", "move", "goal", "pace"
    ]
    id: int = 0  # which the reply repeats
    tick: float = -math.inf  # of the newest state that the page had shown
    prompt: str = ""  # the id of the prompt that it showed
    handle: str = ""
    at: tuple[_Share, _Share] = (0.0, 0.0)  # of a picture's width and height, from its top left
    pose: tuple[_Coordinate, _Coordinate, _Coordinate] | None = None  # of the base, in that picture
    on: bool = False


class Robot(Protocol):
    """What pages act on. A refusal is a `RobotLearningError`."""

    @property
    def operator_seconds(self) -> float:
        """For how long an operator's page may be silent."""

    @property
    def rival_heard(self) -> float:
        """When, in monotonic seconds, the operator's page of another console was last heard."""

    async def stop(self) -> None:
        """Stop whatever moves."""

    async def obey(self, command: Command, page: str) -> None:
        """Carry out a command of the page that operates."""

    def note_presence(self, page: str) -> None:
        """Learn that a page is there, and up to date."""

    def set_pace(self, on: bool) -> None:
        """Have a simulator keep to the clock, or not."""


@dataclass
class _Page:
    connection: ServerConnection
    name: str  # a secret, by which it is known again after a reload
    has_seen: asyncio.Event = field(default_factory=asyncio.Event)
    pending: set["asyncio.Task[None]"] = field(default_factory=set)


class Pages:
    """Sends each page the sections of `board` that have changed, no faster than it shows them."""

    def __init__(self, robot: Robot) -> None:
        self.board: Mapping[str, Any] = {}  # any thread may replace it
        self._robot = robot
        self._pages: dict[str, _Page] = {}
        self._operator = ""  # a page's name
        self._operator_heard = -math.inf

    @property
    def count(self) -> int:
        """How many are open."""
        return len(self._pages)

    async def serve(self, connection: ServerConnection) -> None:
        """Converse with a page that `gate` has admitted, until it goes."""
        assert connection.request
        if self.count >= MOST_PAGES:
            await connection.close(reason=f"{MOST_PAGES} pages are open. Close one of them.")
            return
        claimed = parse_qs(connection.request.path.partition("?")[2]).get("page", [""])[0]
        name = claimed if claimed and claimed == self._operator else secrets.token_urlsafe(16)
        if former := self._pages.get(name):  # a connection that broke without a word
            former.connection.transport.abort()
        page = self._pages[name] = _Page(connection, name)
        sender = asyncio.create_task(self._send_states(page))
        try:
            with suppress(ConnectionClosed):
                async for text in connection:
                    self._receive(page, text)
        except ValidationError:
            await connection.close(reason="That was no command.")
        finally:
            sender.cancel()
            if self._pages.get(name) is page:
                del self._pages[name]

    async def _send_states(self, page: _Page) -> None:
        sent: Mapping[str, Any] = {}
        with suppress(ConnectionClosed):
            while True:
                board = self.board
                changed = {k: v for k, v in board.items() if k not in sent or sent[k] != v}
                page.has_seen.clear()
                await self._send(page, changed)
                sent = board
                await asyncio.sleep(_TICK_SECONDS)
                await page.has_seen.wait()  # so nothing piles up for a page that is frozen

    async def _send(self, page: _Page, sections: Mapping[str, Any]) -> None:
        state = {"tick": time.monotonic(), "page": page.name, "seat": self._seat(page)}
        await page.connection.send(json.dumps({**state, **sections}))

    async def take_leave(self) -> None:
        """Send each page the whole board, even one that is still showing the last, and close it."""

        async def leave(page: _Page) -> None:
            with suppress(ConnectionClosed):
                await self._send(page, self.board)
                await page.connection.close()

        await asyncio.gather(*map(leave, self._pages.values()))

    def _seat(self, page: _Page) -> str:
        if self._is_recent(self._robot.rival_heard):
            return "taken"
        if page.name == self._operator:
            return "yours"
        return "taken" if self._is_recent(self._operator_heard) else "free"

    def _is_recent(self, moment: float) -> bool:
        return 0 <= time.monotonic() - moment <= self._robot.operator_seconds

    def _receive(self, page: _Page, text: str | bytes) -> None:
        command = Command.model_validate_json(text)
        if command.do == "seen":
            page.has_seen.set()
            if page.name == self._operator and self._is_recent(command.tick):
                self._operator_heard = time.monotonic()
                self._robot.note_presence(page.name)
        elif command.do == "stop" or len(page.pending) < _MOST_PENDING:
            task = asyncio.create_task(self._reply(page, command))
            page.pending.add(task)
            task.add_done_callback(page.pending.discard)

    async def _reply(self, page: _Page, command: Command) -> None:
        error = ""
        try:
            await self._carry_out(page, command)
        except RobotLearningError as refusal:
            error = str(refusal)
        except Exception as fault:  # of a task's code, which must not take the stop with it
            error = f"The console failed to do that ({fault!r}). Use `rl operate`."
        with suppress(ConnectionClosed):
            await page.connection.send(json.dumps({"reply": command.id, "error": error}))

    async def _carry_out(self, page: _Page, command: Command) -> None:
        if command.do == "stop":  # of any page, however late
            await self._robot.stop()
        elif command.do == "pace":
            self._robot.set_pace(command.on)
        elif self._seat(page) == "taken":
            raise RobotLearningError("Another page is operating. This one can only stop the robot.")
        elif not self._is_recent(command.tick):
            raise RobotLearningError("This page was out of date, so nothing was sent. Look again.")
        else:
            self._operator = page.name
            self._operator_heard = time.monotonic()
            await self._robot.obey(command, page.name)
