"""Opens the console's port. A launch tries that too, before it starts any node."""

import errno
import socket

from rl_core.contracts.errors import InputError

FIRST_PORT = 8765

_PORTS_TRIED = 50


def listen(host: str, port: int) -> socket.socket:
    """Return a listening socket. The port 0 stands for the first free one from `FIRST_PORT` on."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    if not host.strip():  # which to a socket would mean every interface
        raise InputError("The console's host is empty. Give an address, such as 127.0.0.1.")
    for each in [port] if port else range(FIRST_PORT, FIRST_PORT + _PORTS_TRIED):
        try:
            return socket.create_server((host, each), family=family)
        except (OSError, TypeError) as error:  # the latter is for a name that cannot be encoded
            if getattr(error, "errno", None) != errno.EADDRINUSE:
                raise InputError(
                    f"The console cannot listen on {host}, port {each}: {error}. Give an address "
                    "of this machine, and a port from 1024 on."
                ) from error
    raise InputError(f"The port {each} is in use. Give the console another, or leave it out.")
