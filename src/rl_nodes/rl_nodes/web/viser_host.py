"""Runs viser, which draws the 3D view, without a port of its own.

viser 1.1.1 serves whoever connects, from any origin, and lets a client open a tunnel to the
internet. It has no hook for either. So its handler is taken from the call by which it would listen.
`gate` passes that the connections that it has admitted, and only to be written to.
"""

import asyncio
import io
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, redirect_stdout
from importlib.resources import files
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import viser
from websockets.asyncio.server import ServerConnection

SUBPROTOCOL = f"viser-v{viser.__version__}"


class _OneWay:
    """A connection as viser uses it, of which it never hears anything."""

    def __init__(self, connection: ServerConnection) -> None:
        self._connection = connection
        self.subprotocol = connection.subprotocol
        self.send = connection.send
        self.close = connection.close

    async def recv(self) -> bytes:
        while True:
            await self._connection.recv()  # raises once it is closed


class ViserHost:
    """A viser server, with its event loop in a thread of its own."""

    def __init__(self) -> None:
        handlers: list[Callable[[Any], Awaitable[None]]] = []

        @asynccontextmanager
        async def serve_nothing(handler: Any, *_: object, **__: object) -> AsyncIterator[Any]:
            handlers.append(handler)
            yield SimpleNamespace(server=SimpleNamespace(sockets=()))

        # It would also print the address at which it believes that it listens.
        with (
            patch("websockets.asyncio.server.serve", serve_nothing),
            redirect_stdout(io.StringIO()),
        ):
            self.server = viser.ViserServer("127.0.0.1", 0, verbose=False)
        (self._handler,) = handlers
        self.loop: asyncio.AbstractEventLoop = self.server.get_event_loop()

    @staticmethod
    def page() -> bytes:
        """Return viser's client, which is one file."""
        return (files("viser") / "client/build/index.html").read_bytes()

    async def show_to(self, connection: ServerConnection) -> None:
        """Send the scene and its changes, until the connection is closed."""
        await self._handler(_OneWay(connection))
