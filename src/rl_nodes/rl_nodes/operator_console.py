"""The terminal of the person at a robot: `rl operate`."""

import os
import select
import sys
from typing import Any

from std_srvs.srv import Trigger

from rl_core.contracts.errors import InputError, RobotLearningError
from rl_core.control.action_text import answer_word, parse_action
from rl_interfaces.srv import AnswerPrompt
from rl_nodes.common.node import Node, Stopped
from rl_nodes.messages import topics
from rl_nodes.messages.envelopes import write_action
from rl_nodes.messages.prompts import ACTION, ENABLE, MOVE

_LAST_SECONDS = 2.0
_MOST_BYTES = 4096
_KEYS = {
    ENABLE: "Type `enable`.",
    ACTION: "Enter approves, `reject` rejects, or type an action in this form in its place.",
    MOVE: "Enter approves, and `reject` stops the run.",
    topics.GOAL: "`s` stops the robot.",
}


class OperatorConsole(Node):
    """Shows prompts and sends what is typed; or, given an `answer`, sends that and ends."""

    seconds_to_stop = 3.0

    def run(self) -> None:
        """Serve until the input ends. Ctrl-C stops the robot too."""
        self._prompt: Any = None
        self._last: Any = None  # the future of the newest answer
        self.subscribe(topics.PROMPT, self._on_prompt)
        self._clients = {
            name: self.ros.create_client(AnswerPrompt if name == topics.ANSWER else Trigger, name)
            for name in (topics.STOP, topics.ENABLE, topics.ANSWER)
        }
        answer = self.parameter("answer")
        only_stops = bool(answer) and answer_word(answer) == "stop"
        for name in [topics.STOP] if only_stops else self._clients:
            full_name = self.ros.resolve_service_name(name)
            self.wait_for(f"{full_name} of a running robot", self._clients[name].service_is_ready)
        self.wait_for_discovery()
        if answer:
            if not only_stops:
                self.wait_for("a prompt", lambda: self._prompt and self._prompt.id)
            self._report(self.result_of(f"an answer to `{answer}`", self._send(answer)))
            return
        # What was typed at a terminal before now was meant for no prompt of this robot.
        if sys.stdin.isatty() and "stop" in map(answer_word, self._typed() or ()):
            self._answer("stop")
        self.say("Connected. `s` or Ctrl-C stops the robot; this is no emergency stop.")
        try:
            self._converse()
        except Stopped:
            self._answer("stop")
        if self._last is not None:
            self._executor.spin_until_future_complete(self._last, timeout_sec=_LAST_SECONDS)
            if not self._last.done():
                raise RobotLearningError("The robot did not answer. If it moves, stop it by hand.")

    def _on_prompt(self, prompt: Any) -> None:
        self._prompt = prompt
        if prompt.id:
            self.say(f"{prompt.text}\n  {_KEYS.get(prompt.kind, 'Then press Enter.')}")

    def _typed(self) -> list[str] | None:
        """Return the lines that are waiting, or None once the input has ended."""
        typed = b""
        while len(typed) < _MOST_BYTES and select.select([sys.stdin], [], [], 0)[0]:
            if not (more := os.read(sys.stdin.fileno(), _MOST_BYTES)):
                return typed.decode(errors="replace").splitlines() or None
            typed += more
        return typed.decode(errors="replace").splitlines()

    def _converse(self) -> None:
        """It never waits for an answer, so that a stop is always read."""
        while (lines := self._typed()) is not None:
            if lines:
                # Lines that piled up were not typed for a prompt that comes later.
                self._answer("stop" if "stop" in map(answer_word, lines) else lines[0])
            self.spin_once(0.02)
            self.check_stopping()

    def _answer(self, typed: str) -> None:
        try:
            self._last = self._send(typed)
        except InputError as error:
            self._last = None
            self.say(str(error))
        else:
            self._last.add_done_callback(self._on_response)

    def _on_response(self, future: Any) -> None:
        try:
            self._report(future.result())
        except InputError as error:
            self.say(str(error))

    def _send(self, typed: str) -> Any:
        word = answer_word(typed)
        request = Trigger.Request()
        name = {"stop": topics.STOP, "enable": topics.ENABLE}.get(word, topics.ANSWER)
        if name == topics.ANSWER:
            request = AnswerPrompt.Request(id=self._prompt.id if self._prompt else "", verdict=word)
            if word not in ("approve", "reject"):
                request.verdict = "replace"
                request.action = write_action(parse_action(typed))
        if not self._clients[name].service_is_ready():
            raise InputError("No robot is running, so nothing was sent.")
        return self._clients[name].call_async(request)

    def _report(self, response: Any) -> None:
        if isinstance(response, AnswerPrompt.Response):
            if response.error:
                raise InputError(response.error)
        elif response.success:
            self.say(response.message)
        else:
            raise InputError(response.message)


NODE = OperatorConsole
