"""`rl operate` at a terminal, against a robot that answers only as the test says."""

import os
import pty
import signal
import subprocess

import pytest
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future
from std_srvs.srv import Trigger
from workcell_harness import in_workcell

from rl_interfaces.msg import OperatorPrompt
from rl_interfaces.srv import AnswerPrompt
from rl_nodes.messages import topics

pytestmark = pytest.mark.process


@pytest.fixture
def heard(probe):
    """The requests to a robot whose `operator/answer` never answers."""
    heard = []

    def serve(name):
        def on_request(_request, _response):
            heard.append(name)
            return Trigger.Response(success=True, message=f"Heard {name}.")

        probe.node.create_service(Trigger, f"/cell/{name}", on_request)

    async def hang(_request, _response):
        heard.append("answer")
        await Future()

    serve(topics.STOP)
    serve(topics.ENABLE)
    group = ReentrantCallbackGroup()
    probe.node.create_service(AnswerPrompt, f"/cell/{topics.ANSWER}", hang, callback_group=group)
    return heard


@pytest.mark.parametrize("word", ["s", "STOP"])
def test_a_stop_in_any_spelling_waits_for_no_prompt(word, heard, start, probe):
    console = start("rl", "operate", word)
    probe.spin_until(lambda: console.process.poll() is not None)
    assert console.succeed().stdout == "Heard stop.\n" and heard == ["stop"]


@pytest.mark.ci
def test_early_keys_arm_nothing_and_a_hung_answer_blocks_no_stop(heard, probe, tmp_path):
    topic = in_workcell(topics.PROMPT)
    output = tmp_path / "output"
    prompts = probe.node.create_publisher(OperatorPrompt, topic.name, topic.qos)
    prompts.publish(OperatorPrompt(id="1", kind="enable"))
    keys, terminal = pty.openpty()
    os.write(keys, b"enable\n\n")
    with output.open("w") as file:
        console = subprocess.Popen(["rl", "operate"], stdin=terminal, stdout=file)
    try:
        probe.spin_until(lambda: "Connected" in output.read_text())
        os.write(keys, b"\n")
        probe.spin_until(lambda: heard)
        os.write(keys, b"\nS\n")
        probe.spin_until(lambda: "Heard stop." in output.read_text())
        console.send_signal(signal.SIGINT)
        probe.spin_until(lambda: console.poll() is not None)
    finally:
        console.kill()
        os.close(keys)
        os.close(terminal)
    assert [name for name in heard if name != "answer"] == ["stop", "stop"]
    assert console.returncode == 0
