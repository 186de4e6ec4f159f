"""The terminal of the person at a cell: `rl operate`."""

import os
import select
import sys
from typing import Any

from std_srvs.srv import Trigger

from rl_core.contracts.errors import InputError
from rl_core.control.typed_actions import parse_action
from rl_interfaces.srv import AnswerPrompt
from rl_nodes import topics
from rl_nodes.envelopes import write_action
from rl_nodes.node import Stopped, TaskNode
from rl_nodes.real.operator_desk import ACTION, ENABLE

_KEYS = {
    ENABLE: "Type `enable`.",
    ACTION: "Enter approves, `reject` rejects, or type an action in this form in its place.",
}


class OperatorConsole(TaskNode):
    """Shows prompts and sends what is typed; or, given an `answer`, sends that and ends."""

    seconds_to_stop = 3.0

    def run(self) -> None:
        """Serve until the input ends. Ctrl-C stops the robot too."""
        self._prompt: Any = None
        self.subscribe(topics.PROMPT, self._on_prompt)
        self._clients = {
            name: self.ros.create_client(AnswerPrompt if name == topics.ANSWER else Trigger, name)
            for name in (topics.STOP, topics.ENABLE, topics.ANSWER)
        }
        for client in self._clients.values():
            name = self.ros.resolve_service_name(client.srv_name)
            self.wait_for(f"{name} of a running cell", client.service_is_ready)
        self.wait_for_discovery()
        if answer := self.parameter("answer"):
            if answer != "stop":
                self.wait_for("a prompt", lambda: self._prompt and self._prompt.id)
            self._send(answer)
            return
        self.say("Connected. `s` or Ctrl-C stops the robot; this is no emergency stop.")
        try:
            self._converse()
        except Stopped:
            self._executor.spin_until_future_complete(self._call(topics.STOP), timeout_sec=2)

    def _on_prompt(self, prompt: Any) -> None:
        self._prompt = prompt
        if prompt.id:
            self.say(f"{prompt.text}\n  {_KEYS.get(prompt.kind, 'Then press Enter.')}")

    def _converse(self) -> None:
        while True:
            self.check_stopping()
            if not select.select([sys.stdin], [], [], 0)[0]:
                self.spin_once(0.02)
                continue
            if not (typed := os.read(sys.stdin.fileno(), 4096).decode(errors="replace")):
                return
            lines = [line.strip() for line in typed.splitlines()]
            try:
                # Lines that piled up were not typed for a prompt that comes later.
                self._send("stop" if {"s", "stop"} & set(lines) else lines[0] or "approve")
            except InputError as error:
                self.say(str(error))

    def _call(self, name: str, request: Any = None) -> Any:
        return self._clients[name].call_async(request or Trigger.Request())

    def _send(self, typed: str) -> None:
        word = {"s": "stop", "r": "reject"}.get(typed.lower(), typed.lower())
        if word in ("stop", "enable"):
            name = topics.STOP if word == "stop" else topics.ENABLE
            response = self.result_of(f"an answer from `{name}`", self._call(name))
            if not response.success:
                raise InputError(response.message)
            self.say(response.message)
            return
        request = AnswerPrompt.Request(id=self._prompt.id if self._prompt else "", verdict=word)
        if word not in ("approve", "reject"):
            request.verdict, request.action = "replace", write_action(parse_action(typed))
        call = self._call(topics.ANSWER, request)
        if error := self.result_of(f"an answer from `{topics.ANSWER}`", call).error:
            raise InputError(error)


NODE = OperatorConsole
