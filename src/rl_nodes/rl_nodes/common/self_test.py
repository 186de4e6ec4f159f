"""Nodes outside any graph, which listen to one or show whether DDS works on this machine."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from uuid import uuid4

import numpy as np
import rclpy
from rclpy.executors import SingleThreadedExecutor
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from rl_nodes.common.broken_ports import remove_broken_ports
from rl_nodes.common.middleware import limit_discovery
from rl_nodes.messages.sensors import write_image

_SECONDS = 20.0


@contextmanager
def lone_node(name: str, namespace: str | None = None) -> Iterator[Any]:
    """Yield an rclpy node with a participant of its own. Spin its `executor` to hear anything."""
    limit_discovery()
    remove_broken_ports()
    context = rclpy.Context()
    context.init(args=[])
    node = rclpy.create_node(name, namespace=namespace, context=context, enable_rosout=False)
    executor = SingleThreadedExecutor(context=context)
    executor.add_node(node)
    try:
        yield node
    finally:
        executor.shutdown()
        node.destroy_node()
        context.shutdown()


def carries_an_image() -> bool:
    """Return whether a camera's picture gets from one participant to another."""
    name = f"_t{uuid4().hex}"
    received: list[Any] = []
    with lone_node(name) as sender, lone_node(name) as receiver:
        receiver.create_subscription(Image, name, lambda image: received.append(image), 1)
        publisher = sender.create_publisher(Image, name, 1)
        end = time.monotonic() + _SECONDS
        while not received and time.monotonic() < end:
            publisher.publish(write_image(Header(), np.zeros((480, 640, 3), np.uint8)))
            receiver.executor.spin_once(1.0)
    return bool(received)
