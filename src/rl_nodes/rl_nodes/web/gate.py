"""The console's one port. It decides who gets the page, the commands' socket and the 3D view."""

import asyncio
import logging
import secrets
import socket
from collections.abc import Awaitable, Callable, Sequence
from http import HTTPStatus
from importlib.resources import files
from ipaddress import ip_address
from pathlib import PurePath
from typing import Any
from urllib.parse import parse_qs

from websockets.asyncio.server import ServerConnection, serve
from websockets.datastructures import Headers
from websockets.http11 import Request, Response

from rl_nodes.web.viser_host import SUBPROTOCOL, ViserHost

_LONGEST_MESSAGE = 4096  # bytes from a page
_SOCKET = "/socket"
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_PAGE_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; frame-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'"
)
# The sandbox gives the 3D view an origin of its own. It then cannot reach the token or the buttons,
# and Chromium runs it in another process, where slow drawing cannot hold up the stop.
_SCENE_POLICY = (
    "sandbox allow-scripts; default-src 'none'; style-src 'unsafe-inline'; font-src data:; "
    "script-src 'unsafe-inline' 'unsafe-eval' blob:; worker-src data:; img-src data: blob:; "
    "connect-src 'self' data: blob:; frame-ancestors 'self'"
)
_SANDBOX_ORIGIN = "null"


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())


def _response(status: HTTPStatus, body: bytes, kind: str, policy: str = _PAGE_POLICY) -> Response:
    headers = {
        "Content-Type": f"{_TYPES[kind]}; charset=utf-8",
        "Content-Length": str(len(body)),
        "Content-Security-Policy": policy,
        "Cache-Control": "no-store",
        "Referrer-Policy": "no-referrer",
        "X-Content-Type-Options": "nosniff",
        "Connection": "close",
    }
    return Response(status.value, status.phrase, Headers(headers), body)


class Gate:
    """Admits a page by the token and its origin, and the 3D view by a key that only a page gets."""

    def __init__(self, listener: socket.socket, host: ViserHost) -> None:
        self._listener = listener
        self._host = host
        self._token = secrets.token_urlsafe(24)
        self.scene_path = f"/scene/{secrets.token_urlsafe(24)}"
        static = files(__package__) / "static"
        self._files = {f"/{each.name}": each.read_bytes() for each in static.iterdir()}
        framing = b"<head>" + self._files.pop("/scene.html")
        self._scene_page = host.page().replace(b"<head>", framing, 1)

    @property
    def is_private(self) -> bool:
        """Whether only this machine can connect."""
        return ip_address(self._listener.getsockname()[0]).is_loopback

    @property
    def address(self) -> str:
        """What to open in a browser."""
        host, port = self._listener.getsockname()[:2]
        if ip_address(host).is_unspecified:
            host = socket.gethostname()
        return f"http://{f'[{host}]' if ':' in host else host}:{port}/?token={self._token}"

    def open(self, serve_page: Callable[[ServerConnection], Awaitable[None]]) -> None:
        """Serve from now on, in viser's thread."""

        async def handle(connection: ServerConnection) -> None:
            assert connection.request
            is_page = connection.request.path.startswith(_SOCKET)
            await (serve_page if is_page else self._host.show_to)(connection)

        def subprotocol(_: object, offered: Sequence[Any]) -> Any:
            return SUBPROTOCOL if SUBPROTOCOL in offered else None

        async def start() -> None:
            quiet = logging.Logger(__name__)  # a browser's spare connections would be logged
            quiet.disabled = True
            self._server = await serve(
                handle,
                sock=self._listener,
                process_request=self._answer,
                select_subprotocol=subprotocol,
                max_size=_LONGEST_MESSAGE,
                compression=None,
                server_header=None,
                logger=quiet,
            )

        asyncio.run_coroutine_threadsafe(start(), self._host.loop).result()

    def close(self) -> None:
        """Stop listening, and close every connection."""
        self._host.loop.call_soon_threadsafe(self._server.close)

    def _answer(self, _connection: ServerConnection, request: Request) -> Response | None:
        """Return a file or a refusal; or None, which lets a WebSocket open."""
        path, _, query = request.path.partition("?")
        has_token = _same(parse_qs(query).get("token", [""])[0], self._token)
        has_key = _same(path, self.scene_path)
        if "Upgrade" in request.headers:
            origins = request.headers.get_all("Origin")
            host = ",".join(request.headers.get_all("Host"))
            is_ours = origins in ([f"http://{host}"], [f"https://{host}"])
            if path == _SOCKET and has_token and is_ours:
                return None
            if has_key and origins == [_SANDBOX_ORIGIN]:
                return None
        elif has_key:
            return _response(HTTPStatus.OK, self._scene_page, ".html", _SCENE_POLICY)
        elif path == "/" and has_token:
            return _response(HTTPStatus.OK, self._files["/index.html"], ".html")
        elif path in self._files and not path.endswith(".html"):  # these tell nothing of a run
            return _response(HTTPStatus.OK, self._files[path], PurePath(path).suffix)
        return _response(HTTPStatus.FORBIDDEN, self._files["/refused.html"], ".html")
