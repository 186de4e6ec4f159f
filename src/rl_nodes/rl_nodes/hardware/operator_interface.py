"""Asks the person at a robot, and takes their answers: the enable, chores, and each action."""

import time
from collections.abc import Callable
from typing import Any
from uuid import uuid4

from rclpy.duration import Duration
from std_srvs.srv import Trigger

from rl_core.contracts.data import Action, EpisodeKey
from rl_core.contracts.errors import RobotLearningError, unknown_choice
from rl_core.control.action_text import action_text
from rl_core.control.workcell import Review
from rl_core.storage.messages import read_action
from rl_interfaces.msg import OperatorPrompt
from rl_interfaces.srv import AnswerPrompt
from rl_nodes.common.node import Node
from rl_nodes.hardware.interlock import Interlock
from rl_nodes.hardware.wiring import any_wiring, outer_namespace
from rl_nodes.messages import topics
from rl_nodes.messages.envelopes import write_action, write_key
from rl_nodes.messages.prompts import ACTION, CHECK, ENABLE, MOVE

VERDICTS = {"approve": Review.APPROVED, "reject": Review.REJECTED, "replace": Review.REPLACED}

_PLAN_SECONDS = 0.5  # for a plan to reach its viewers before its prompt does


class OperatorInterface:
    """Serves `enable` and `operator/answer`. One prompt is open at a time."""

    def __init__(self, node: Node, interlock: Interlock, *, simulated: bool) -> None:
        self._node = node
        self._interlock = interlock
        self._simulated = simulated
        self._prompts = node.publisher(topics.PROMPT)
        self._plans = node.publisher(topics.PLAN)
        self._previews = node.publisher(topics.PREVIEW)
        self._operator_seconds = any_wiring(node).rig.safety.operator_seconds
        self._prompt = OperatorPrompt()
        self._answer: tuple[Review, Action | None] | None = None
        self._fit: Callable[[Action], Action] | None = None
        self.would_move: Callable[[Action], bool] = lambda action: True  # any arm, for that action
        self.on_idle: Callable[[], None] = lambda: None  # called while a prompt is open
        # A plain `rl operate` would reach, and stop, whichever graph was started first.
        outer = outer_namespace(node)
        self._console = f"`rl operate --namespace {outer}`" if outer else "`rl operate`"
        self._prompts.publish(self._prompt)
        node.ros.create_service(Trigger, topics.ENABLE, self._on_enable)
        node.ros.create_service(AnswerPrompt, topics.ANSWER, self._on_answer)

    def show(self, markers: Any, preview: Any) -> None:
        """Publish a MarkerArray and a JointTrajectory of what is about to be done."""
        self._previews.publish(preview)
        self._plans.publish(markers)

    def wait_for_enable(self) -> None:
        """Return once the robot is armed."""
        if not self._interlock.armed:
            text = "The robot is disarmed. Stand clear, hold the emergency stop, and enable it."
            self._ask(OperatorPrompt(kind=ENABLE, text=text))
            self._interlock.arm()

    def ask(self, chore: str, text: str, key: EpisodeKey | None = None) -> None:
        """Wait until a chore is done, a goal has come, or a MOVE is approved."""
        prompt = OperatorPrompt(kind=chore, text=text)
        if key:
            prompt.episode = write_key(key)
        verdict, _ = self._ask(prompt)
        if verdict == Review.REJECTED:
            raise RobotLearningError("The operator rejected the move.")

    def goal_has_come(self) -> None:
        """Close the prompt for a goal, which no answer does."""
        if self._prompt.kind == topics.GOAL:
            self._answer = Review.APPROVED, None

    def review(
        self, action: Action, fit: Callable[[Action], Action]
    ) -> tuple[Review, Action | None]:
        """Return the verdict, and any replacement. `fit` raises for one that cannot be run."""
        self._fit = fit
        text = f"Next: {action_text(action)}"
        return self._ask(OperatorPrompt(kind=ACTION, text=text, action=write_action(action)))

    def _ask(self, prompt: Any) -> tuple[Review, Action | None]:
        node = self._node
        seconds = self._node.parameter("timeout")
        prompt.id = uuid4().hex
        self._prompt = prompt
        self._answer = None
        for publisher in (self._plans, self._previews):
            publisher.wait_for_all_acked(Duration(seconds=_PLAN_SECONDS))
        self._prompts.publish(prompt)
        node.status = "waiting for the operator"
        deadline = time.monotonic() + seconds
        text = prompt.text
        if prompt.kind != topics.GOAL:
            text += f" Answer in {self._console}."
        if prompt.kind in (ENABLE, ACTION, MOVE) or not self._simulated:
            node.say(text)
        try:
            while self._answer is None:
                self._interlock.spin(watching=False)
                self.on_idle()
                if time.monotonic() > deadline:
                    raise RobotLearningError(
                        f"Nobody answered for {seconds:g} s: {text} Raise `timeout` for more time."
                    )
        finally:
            self._prompt = OperatorPrompt()
            node.status = "working"
            self._prompts.publish(self._prompt)
        return self._answer

    def _on_enable(self, _request: Any, _response: Any) -> Any:
        """An enable counts only while it is asked for, so none is kept for a later motion."""
        if self._prompt.kind != ENABLE:
            armed = self._interlock.armed
            message = "Already enabled." if armed else "No motion is waiting to be enabled."
            return Trigger.Response(success=armed, message=message)
        self._answer = Review.APPROVED, None
        return Trigger.Response(success=True, message="Enabled.")

    def _on_answer(self, request: Any, _response: Any) -> Any:
        try:
            self._answer = self._checked(request)
        except RobotLearningError as error:
            return AnswerPrompt.Response(error=str(error))
        return AnswerPrompt.Response()

    def _checked(self, request: Any) -> tuple[Review, Action | None] | None:
        """Return the answer, or None if the prompt stays open."""
        kind = self._prompt.kind
        if not kind or request.id != self._prompt.id or self._answer:
            raise RobotLearningError("That prompt is no longer open.")
        if kind == ENABLE and request.verdict == ENABLE:  # a page's, which lasts while that does
            self._interlock.presence.expect(request.id, self._operator_seconds)
            return Review.APPROVED, None
        if kind == ENABLE:
            raise RobotLearningError(f"Only `{topics.ENABLE}` arms the robot.")
        if kind == topics.GOAL:
            raise RobotLearningError(self._prompt.text)
        if kind == MOVE and request.verdict == "reject":
            return Review.REJECTED, None
        allowed = [*VERDICTS, CHECK] if kind == ACTION else ["approve"]
        if request.verdict not in allowed:
            raise unknown_choice("verdict", request.verdict, allowed)
        if request.verdict in ("approve", "reject"):
            return VERDICTS[request.verdict], None
        assert self._fit
        action = self._fit(read_action(request.action))
        if request.verdict == "replace":
            return Review.REPLACED, action
        if not self.would_move(action):
            raise RobotLearningError("No arm would move, since none finds a safe path there.")
        return None
