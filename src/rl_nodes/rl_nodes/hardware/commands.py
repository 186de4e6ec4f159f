"""Serves `reset` and `execute_primitive` for a bridge that runs them in its own loop.

They do not run in callbacks, so that every wait within them hears the sensors and a stop.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from rclpy.action import ActionServer, CancelResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future

from rl_core.contracts.data import Outcome
from rl_core.contracts.errors import RobotLearningError
from rl_interfaces.action import ExecutePrimitive
from rl_interfaces.srv import Reset
from rl_nodes.common.node import Node
from rl_nodes.hardware.interlock import Interlock, WatchdogLost
from rl_nodes.hardware.ownership import DriverTaken
from rl_nodes.messages import topics
from rl_nodes.messages.envelopes import write_result


@dataclass(frozen=True)
class Command:
    """A reset or a primitive that is waiting to be run."""

    id: str
    perform: Callable[[], Any]
    ended: Any  # a Future of an Outcome, or of an error's text


class CommandServer:
    """Queues one command at a time. `reset` takes an EpisodeKey, and `execute` a Primitive."""

    def __init__(
        self,
        node: Node,
        reset: Callable[[Any], Any],
        execute: Callable[[Any], Any],
        request_stop: Callable[[str], None],
    ) -> None:
        self._node = node
        self._reset = reset
        self._execute = execute
        self._stop = request_stop
        self.pending: Command | None = None
        self._unreported_error = ""  # of a halt between two commands; the next one fails with it
        group = ReentrantCallbackGroup()
        node.ros.create_service(Reset, topics.RESET, self._on_reset, callback_group=group)
        node.also_destroy.append(
            ActionServer(
                node.ros,
                ExecutePrimitive,
                topics.EXECUTE_PRIMITIVE,
                self._on_execute,
                cancel_callback=self._on_cancel,
                callback_group=group,
            )
        )

    def finish(self, result: Outcome | str) -> None:
        """Answer the pending command with its outcome, or this or the next with an error."""
        if self.pending:
            self.pending.ended.set_result(result)
        else:
            self._unreported_error = str(result)
        self.pending = None

    def fail(self, interlock: Interlock, error: RobotLearningError) -> None:
        """Halt, and answer this or the next command with the error. Raise one that is final."""
        interlock.halt()
        self._node.warn(f"Halted and disarmed. {error}")
        self.finish(str(error))
        if isinstance(error, WatchdogLost | DriverTaken):
            raise error

    async def _submit(self, name: str, perform: Callable[[], Any]) -> Any:
        if cause := self._unreported_error:
            self._unreported_error = ""
            return cause
        if self.pending:
            return "Another command is still running."
        self.pending = Command(name, perform, Future(executor=self._node.ros.executor))
        return await self.pending.ended

    async def _on_reset(self, request: Any, _response: Any) -> Any:
        ended = await self._submit(request.command_id, partial(self._reset, request.episode))
        failed = isinstance(ended, str)
        return Reset.Response(error=ended) if failed else Reset.Response(stage=ended.stage)

    async def _on_execute(self, goal: Any) -> Any:
        request = goal.request
        ended = await self._submit(request.command_id, partial(self._execute, request.action))
        if isinstance(ended, str):
            if goal.is_cancel_requested:
                goal.canceled()
            else:
                goal.abort()
            return ExecutePrimitive.Result(error=ended)
        goal.succeed()
        return write_result(ended, ended.executed)

    def _on_cancel(self, _goal: Any) -> Any:
        self._stop("The primitive was cancelled.")
        return CancelResponse.ACCEPT
