"""Carries a page's commands to a bridge, by the services that `rl operate` uses."""

import asyncio
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from geometry_msgs.msg import PoseStamped
from std_msgs.msg import String
from std_srvs.srv import Trigger

from rl_core.contracts.data import Action
from rl_core.contracts.errors import RobotLearningError
from rl_core.storage.messages import read_action
from rl_interfaces.msg import OperatorPrompt
from rl_interfaces.srv import AnswerPrompt
from rl_nodes.messages import topics
from rl_nodes.messages.envelopes import write_action
from rl_nodes.messages.prompts import ACTION, CHECK
from rl_nodes.web.link import Link
from rl_nodes.web.pages import Command

_ANSWER_SECONDS = 10.0
_POLL_SECONDS = 0.005


@dataclass(frozen=True)
class Question:
    """The open prompt, and what an operator has made of it so far."""

    prompt: Any
    draft: Action | None = None  # which the rig cannot serve, but may after another change
    refusal: str = ""  # of the draft

    @property
    def action(self) -> Action | None:
        """The action to show."""
        return self.draft or (
            read_action(self.prompt.action) if self.prompt.kind == ACTION else None
        )


class Desk:
    """The operator's side of a bridge. Its coroutines run in the server's thread."""

    def __init__(self, link: Link) -> None:
        self._prompt = OperatorPrompt()
        self._drafted = Question(self._prompt)
        self._is_editing = False
        self._enabled_by = ("", "")  # a page's name, and the id of the prompt
        self.rival_heard = -math.inf  # when a page of another console, which has enabled, last was
        self._presence = link.publisher(topics.PRESENCE)
        self._stop = link.ros.create_client(Trigger, topics.STOP)
        self._answer = link.ros.create_client(AnswerPrompt, topics.ANSWER)
        self._responses: dict[tuple[str, int], Any] = {}  # by service and sequence number
        link.subscribe(topics.PROMPT, lambda prompt: setattr(self, "_prompt", prompt))
        link.subscribe(topics.PRESENCE, self._on_presence)

    def _on_presence(self, beat: Any) -> None:
        if beat.data != self._enabled_by[1]:
            self.rival_heard = time.monotonic()

    @property
    def has_robot(self) -> bool:
        """Whether a bridge would hear a stop."""
        return bool(self._stop.service_is_ready())

    @property
    def question(self) -> Question:
        """What is being asked now. Its prompt has no id if nothing is."""
        prompt = self._prompt
        drafted = self._drafted
        return drafted if drafted.prompt.id == prompt.id else Question(prompt)

    def note_presence(self, page: str) -> None:
        """Tell the bridge that the page that enabled it is still there."""
        if page == self._enabled_by[0]:
            self._presence.publish(String(data=self._enabled_by[1]))

    def stop_if_enabled(self) -> None:
        """Stop a robot that a page has enabled, and wait for nothing."""
        if self._enabled_by[0] and self.has_robot:
            self._stop.handle.send_request(Trigger.Request())

    async def stop(self) -> None:
        """Stop the robot."""
        await self._call(self._stop, Trigger.Request())

    async def answer(self, command: Command, page: str) -> None:
        """Enable, approve or reject."""
        question = self._open(command)
        if command.do == "approve" and (question.draft or self._is_editing):
            raise RobotLearningError("The points have changed. Approve them once they are shown.")
        await self._send(command.prompt, command.do)
        if command.do == "enable":
            self._enabled_by = page, command.prompt

    async def edit(self, command: Command, change: Callable[[Action], Action]) -> None:
        """Ask whether the rig can serve a changed action and, unless only tried, propose that."""
        question = self._open(command)
        if (shown := question.action) is None or self._is_editing:
            raise RobotLearningError("There is no action to change now.")
        action = change(shown)
        if command.do == "try":
            await self._send(command.prompt, CHECK, action)
            return
        self._is_editing = True
        try:
            await self._send(command.prompt, CHECK, action)
            await self._send(command.prompt, "replace", action)
        except RobotLearningError as error:
            self._drafted = replace(question, draft=action, refusal=str(error))
            raise
        finally:
            self._is_editing = False

    async def restore(self, command: Command, proposal: Action | None) -> None:
        """Drop the draft or, if there is none, go back to the policy's proposal."""
        question = self._open(command)
        if question.draft or proposal is None:
            self._drafted = Question(question.prompt)
        else:
            await self._send(command.prompt, "replace", proposal)

    def send_goal(self, command: Command, publisher: Any, goal: PoseStamped) -> None:
        """Give a base its goal, when it asks for one or while it drives."""
        if self._prompt.id != command.prompt or self._prompt.kind not in ("", topics.GOAL):
            raise RobotLearningError("The robot is not waiting for that goal.")
        publisher.publish(goal)

    def _open(self, command: Command) -> Question:
        """The bridge checks the id too, and has the last word."""
        question = self.question
        if not command.prompt or command.prompt != question.prompt.id:
            raise RobotLearningError("That prompt is no longer open.")
        return question

    async def _send(self, prompt_id: str, verdict: str, action: Action | None = None) -> None:
        request = AnswerPrompt.Request(id=prompt_id, verdict=verdict)
        if action:
            request.action = write_action(action)
        if error := (await self._call(self._answer, request)).error:
            raise RobotLearningError(error)

    async def _call(self, client: Any, request: Any) -> Any:
        """No executor takes part, since the node's thread may be drawing."""
        if not client.service_is_ready():
            raise RobotLearningError("No robot is running, so nothing was sent.")
        key = client.srv_name, client.handle.send_request(request)
        deadline = time.monotonic() + _ANSWER_SECONDS
        while key not in self._responses:
            if time.monotonic() > deadline:
                raise RobotLearningError("The robot did not answer. If it moves, stop it by hand.")
            await asyncio.sleep(_POLL_SECONDS)
            header, response = client.handle.take_response(client.srv_type.Response)
            if header is not None:
                self._responses[client.srv_name, header.request_id.sequence_number] = response
        return self._responses.pop(key)
