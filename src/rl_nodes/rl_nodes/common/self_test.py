"""Shows whether DDS works on this machine."""

import time
from typing import Any
from uuid import uuid4

import numpy as np
import rclpy
from rclpy.executors import SingleThreadedExecutor
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from rl_nodes.common.broken_ports import remove_broken_ports
from rl_nodes.messages.sensors import write_image

_SECONDS = 20.0


def carries_an_image() -> bool:
    """Return whether a camera's picture gets from one participant to another."""
    remove_broken_ports()
    contexts = [rclpy.Context(), rclpy.Context()]
    name = f"_t{uuid4().hex}"
    received: list[Any] = []
    for context in contexts:
        context.init(args=[])
    sender, receiver = (
        rclpy.create_node(name, context=context, enable_rosout=False) for context in contexts
    )
    executor = SingleThreadedExecutor(context=contexts[1])
    executor.add_node(receiver)
    receiver.create_subscription(Image, name, lambda image: received.append(image), 1)
    publisher = sender.create_publisher(Image, name, 1)
    end = time.monotonic() + _SECONDS
    while not received and time.monotonic() < end:
        publisher.publish(write_image(Header(), np.zeros((480, 640, 3), np.uint8)))
        executor.spin_once(1.0)
    executor.shutdown()
    for node, context in zip((sender, receiver), contexts, strict=True):
        node.destroy_node()
        context.shutdown()
    return bool(received)
