"""Lets only one run command a driver, and tells any other which run that is."""

import socket
import struct
from collections.abc import Sequence
from zlib import crc32

import psutil
from std_msgs.msg import Empty

from rl_core.contracts.errors import InputError
from rl_nodes.common.node import Node

_CREDENTIALS = struct.Struct("3i")  # of SO_PEERCRED: process, user and group


class DriverTaken(InputError):
    """Another run owns a driver, so this one must send it nothing, not even a stop."""

    def __init__(self, driver: str, owner: str) -> None:
        super().__init__(f"Another run already commands {driver}: {owner}. End it first.")


class Ownership:
    """A claim on some drivers, which lasts as long as this process and its watchdog.

    An abstract socket decides at once between two runs on one machine, and the kernel frees it
    however they end. A publisher that sends nothing shows the claim to other machines.
    """

    def __init__(self, node: Node, drivers: Sequence[str]) -> None:
        """Raise `DriverTaken` if a run on this machine owns one of the `drivers`."""
        self._node = node
        self._topics = {name: f"/_rl_owners/driver_{crc32(name.encode())}" for name in drivers}
        self.sockets = [self._claim(name) for name in self._topics]
        for topic in self._topics.values():
            node.ros.create_publisher(Empty, topic, 1)

    def _claim(self, driver: str) -> socket.socket:
        address = f"\0rl/{self._node.ros.context.get_domain_id()}/{crc32(driver.encode())}"
        claim = socket.socket(socket.AF_UNIX)
        try:
            claim.bind(address)
        except OSError as error:
            claim.close()
            raise DriverTaken(driver, _holder(address)) from error
        claim.listen()
        return claim

    def check(self) -> None:
        """Raise `DriverTaken` if discovery has found a second owner."""
        for driver, topic in self._topics.items():
            if self._node.ros.count_publishers(topic) > 1:
                raise DriverTaken(driver, f"{self._other_publisher(topic)}, on another machine")

    def _other_publisher(self, topic: str) -> str:
        ros = self._node.ros
        self._node.wait_for_discovery()  # a node's name comes after its publishers
        found = ros.get_publishers_info_by_topic(topic)
        names = [f"{each.node_name} in {each.node_namespace}" for each in found]
        own = f"{ros.get_name()} in {ros.get_namespace()}"
        return next((name for name in names if name != own), own)


def _holder(address: str) -> str:
    """Describe the process that listens on a socket. The kernel answers, even if it hangs."""
    with socket.socket(socket.AF_UNIX) as caller:
        caller.setblocking(False)
        try:
            caller.connect(address)
            credentials = caller.getsockopt(
                socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size
            )
            process = psutil.Process(_CREDENTIALS.unpack(credentials)[0])
            namespaces = [
                word.removeprefix("__ns:=")
                for word in process.cmdline()
                if word.startswith("__ns:=")
            ]
            return f"{process.name()} in {(namespaces or ['/'])[0]}, process {process.pid}"
        except (OSError, psutil.Error):
            return "one that is just starting or ending"
