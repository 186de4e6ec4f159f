"""What every node shares: parameters, waits with deadlines, and diagnostics."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import rclpy
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.event_handler import PublisherEventCallbacks, SubscriptionEventCallbacks
from rclpy.exceptions import InvalidParameterTypeException
from rclpy.executors import SingleThreadedExecutor
from rclpy.logging import LoggingSeverity
from std_msgs.msg import Header

from rl_core.contracts.data import WORLD_FRAME
from rl_core.contracts.errors import InputError, RobotLearningError
from rl_nodes.common.exit_causes import noted_causes
from rl_nodes.common.parameters import PARAMETERS
from rl_nodes.messages.topics import DIAGNOSTICS, Topic

_Value = TypeVar("_Value")
_POLL_SECONDS = 0.05


class Stopped(BaseException):
    """The process was asked to stop. Like KeyboardInterrupt, this is not a failure."""


class Node:
    """A ROS node whose process `rl_nodes.process` runs. Subclasses implement `run`."""

    seconds_to_stop = 0.5
    has_work_to_save = False
    must_finish = False  # if so, being stopped is a failure; a server ends in that way
    executor_type: type[SingleThreadedExecutor] = SingleThreadedExecutor

    def __init__(self, name: str, stopping: threading.Event, namespace: str | None = None) -> None:
        """With a `namespace`, it is a process's second node, which takes no `--ros-args`."""
        is_main = namespace is None
        self.ros = rclpy.create_node(name, namespace=namespace, use_global_arguments=is_main)
        self.stopping = stopping
        self.status = "starting"
        self.diagnostics: dict[str, object] = {}  # shown in /diagnostics
        self.also_destroy: list[Any] = []  # action servers and clients, which rclpy would leave
        self.failure = ""  # why it is about to end
        self._warning = ""
        # Asked once, since rclpy inspects the stack even for what it does not log.
        self._logs_waits = self.ros.get_logger().is_enabled_for(LoggingSeverity.DEBUG)
        self._executor = self.executor_type()
        self._executor.add_node(self.ros)
        self._status_publisher = self.publisher(DIAGNOSTICS)

    def run(self) -> None:
        """Do the node's work. A server goes on until `Stopped` is raised."""
        raise NotImplementedError

    def destroy_node(self) -> None:
        """Leave the graph."""
        self._executor.remove_node(self.ros)
        for entity in self.also_destroy:
            entity.destroy()
        self.ros.destroy_node()

    def parameter(self, name: str) -> Any:
        """Declare one of `PARAMETERS` and return its value."""
        if not self.ros.has_parameter(name):
            declared = PARAMETERS[name]
            descriptor = ParameterDescriptor(description=declared.description, read_only=True)
            try:
                self.ros.declare_parameter(name, declared.default, descriptor)
            except InvalidParameterTypeException as error:
                raise InputError(f"{error}. Write it like {declared.default!r}.") from error
        return PARAMETERS[name].checked(name, self.ros.get_parameter(name).value)

    def path_parameter(self, name: str) -> Path | None:
        """Return a parameter as a path, or None if it is empty."""
        value = self.parameter(name)
        return Path(value) if value else None

    def publisher(self, topic: Topic) -> Any:
        """Advertise a topic."""
        # rclpy visits every event handler in every spin. A subscriber warns of a mismatch too.
        events = PublisherEventCallbacks(use_default_callbacks=False)
        qos = topic.offered or topic.qos
        return self.ros.create_publisher(
            topic.message_type, topic.name, qos, event_callbacks=events
        )

    def subscribe(self, topic: Topic, callback: Callable[[Any], None], *, raw: bool = False) -> Any:
        """Subscribe to a topic; if `raw`, to its serialised bytes."""
        # Between two of our nodes, the qualities of service cannot differ.
        foreign = not topic.message_type.__module__.startswith("rl_interfaces")
        # rclpy inspects a callback's signature, which some built-in methods lack.
        return self.ros.create_subscription(
            topic.message_type,
            topic.name,
            lambda message: callback(message),
            topic.qos,
            raw=raw,
            event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=foreign),
        )

    def now(self) -> int:
        """Return the ROS time in nanoseconds."""
        return int(self.ros.get_clock().now().nanoseconds)

    def seconds(self) -> float:
        """Return the ROS time in seconds."""
        return self.now() / 1e9

    def header(self, frame: str = WORLD_FRAME) -> Header:
        """Return a header stamped now."""
        seconds, nanoseconds = divmod(self.now(), 10**9)
        return Header(stamp=Time(sec=seconds, nanosec=nanoseconds), frame_id=frame)

    def spin_once(self, seconds: float = _POLL_SECONDS) -> None:
        """Run a callback, if one is due within `seconds`."""
        self._executor.spin_once(seconds)

    def check_stopping(self) -> None:
        """Raise `Stopped` if the process was asked to stop."""
        if self.stopping.is_set():
            raise Stopped(" ".join(noted_causes()) or f"Stopped by a signal while {self.status}.")

    def serve(self, after_spin: Callable[[], None] = lambda: None) -> None:
        """Run callbacks until stopped."""
        self.status = "ready"
        while True:
            self.check_stopping()
            self.spin_once()
            after_spin()

    def wait_for(self, what: str, found: Callable[[], _Value | None]) -> _Value:
        """Run callbacks until `found` gives something true. Past the deadline, name `what`."""
        seconds = self.parameter("timeout")
        deadline = time.monotonic() + seconds
        self.status = f"waiting for {what}"
        if self._logs_waits:
            self.ros.get_logger().debug(f"Waiting for {what}.")
        while not (value := found()):
            self.check_stopping()
            if time.monotonic() > deadline:
                raise RobotLearningError(
                    f"Waited {seconds:g} s for {what}. "
                    "Check that it runs and what it says on /diagnostics, or raise `timeout`."
                )
            self.spin_once()
        self.status = "working"
        return value

    def wait_for_clock(self) -> None:
        """With `use_sim_time`, the time is 0 until a simulator has told it."""
        self.wait_for("a simulator's /clock, which use_sim_time:=true follows", self.now)

    def wait_for_discovery(self) -> None:
        """Pause, since a server drops its answer to a client that it has not yet discovered."""
        self.stopping.wait(0.5)

    def result_of(self, what: str, future: Any) -> Any:
        """Wait for an rclpy future."""
        self.wait_for(what, future.done)
        return future.result()

    def say(self, text: str) -> None:
        """Print for the person watching, who may have gone, and their terminal with them."""
        with suppress(OSError):
            print(text, flush=True)

    def warn(self, message: str) -> None:
        """Log a fault that the node survives, and keep it in /diagnostics."""
        if message != self._warning:
            self.ros.get_logger().warning(message)
        self._warning = message

    def publish_diagnostics(self) -> None:
        """Say what the node is doing. Called from the process's main thread."""
        values = {**self.diagnostics, "pid": os.getpid(), "last_warning": self._warning}
        level = DiagnosticStatus.WARN if self._warning else DiagnosticStatus.OK
        status = DiagnosticStatus(
            level=DiagnosticStatus.ERROR if self.failure else level,
            name=self.ros.get_fully_qualified_name(),
            message=self.failure or self.status,
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )
        self._status_publisher.publish(DiagnosticArray(header=self.header(), status=[status]))
