"""A workcell whose drivers are a process of their own, under their real names, as a lab's are."""

import time

import numpy as np
from rig_copies import rig_copy
from ros_harness import node_command
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger

from rl_core.storage.messages import read_transition
from rl_core.storage.messages.sensors import read_stamp
from rl_interfaces.srv import AnswerPrompt
from rl_nodes.hardware.wiring import SENSOR_QOS
from rl_nodes.messages import topics
from rl_nodes.messages.envelopes import write_action

# A small camera, and deadlines that a busy machine keeps.
TESTED = {
    "cameras": {"overhead": {"width": 320, "height": 240, "focal_length": 307.0}},
    "safety": {"stale_seconds": 3, "camera_seconds": 6, "runner_seconds": 6, "max_lag": 0.25},
    "settings": {"cloth": {"rounds": 1, "actions": {"blows": 1}}},
}
# A frame's noise depends on when it is taken, and 1.5% of the random policy's grasps miss, by up to
# 4 cm. This is for tests of what comes after a grasp that holds.
SURE_GRASPS = {"settings": {"cloth": {"scene": {"grasp_radius": 0.08}}}}


def in_workcell(topic):
    return topics.Topic(f"/cell/{topic.name}", topic.message_type, topic.qos)


class Workcell:
    def __init__(self, start, probe, folder, name="three_ur5e", clock_speed=None, **changes):
        self.start = start
        self.probe = probe
        self.rig = rig_copy(folder, name, TESTED, SURE_GRASPS, **changes)
        clock = {"own_clock": True, "speed": clock_speed} if clock_speed else {}
        command = node_command("sim_drivers", task="cloth", rig=str(self.rig), **clock)
        self.drivers = start(
            *(word.replace("__ns:=/", "__ns:=/cell") for word in map(str, command))
        )
        self.prompts = probe.collect(in_workcell(topics.PROMPT))
        self.plans = probe.collect(in_workcell(topics.PLAN))
        self.steps = probe.collect(in_workcell(topics.TRANSITIONS))
        self.reports = probe.collect(topics.DIAGNOSTICS)
        self.joints = []
        self.answered = set()
        self.until(lambda: self.figures().get("trajectories"), alive=self.drivers)

    def until(self, condition, alive=None):
        alive = alive or self.graph

        def met():
            value = condition()
            assert value or alive.process.poll() is None, alive.stdout + alive.stderr
            return value

        return self.probe.spin_until(met)

    def figures(self, node="sim_drivers"):
        own = (each.status[0] for each in reversed(self.reports))
        status = next((each for each in own if each.name == f"/cell/{node}"), None)
        return {each.key: each.value for each in status.values} if status else {}

    def launch(self, *words):
        usual = ["episodes:=1", "out:=run", "pictures:=false", "policy:=random", "approve:=false"]
        self.graph = self.start("rl", "launch", "cloth_real", f"rig:={self.rig}", *usual, *words)
        return self

    def prompt(self, kind):
        def newest():
            prompt = self.prompts[-1] if self.prompts else None
            return prompt and prompt.kind == kind and prompt.id not in self.answered and prompt

        return self.until(newest)

    def enable(self):
        self.answered.add(self.prompt("enable").id)
        assert self.probe.call(Trigger, "/cell/enable", Trigger.Request()).success
        return self

    def answer(self, verdict, action=None):
        prompt = self.prompt("action")
        request = AnswerPrompt.Request(id=prompt.id, verdict=verdict)
        if action:
            request.action = write_action(action)
        if not (error := self.probe.call(AnswerPrompt, "/cell/operator/answer", request).error):
            self.answered.add(prompt.id)
        return error

    def transitions(self):
        return [read_transition(each, "cloth") for each in self.steps]

    def until_blowing(self):
        self.until(lambda: self.figures().get("blower_tool") == "on")

    def listen_to_joints(self, arm="left"):
        """Keep a moment of an arm's joints. To hear them all the time would take half a core."""
        heard = []
        node = self.probe.node
        topic = f"/{arm}/joint_states"
        subscription = node.create_subscription(JointState, topic, heard.append, SENSOR_QOS)
        self.probe.spin_until(lambda: heard and read_stamp(heard[-1]) > read_stamp(heard[0]) + 2e8)
        node.destroy_subscription(subscription)
        self.joints = [each for each in heard if len(each.name) > 1]  # the gripper has its own
        return np.array(self.joints[-1].position)

    def settle(self):
        """Hear the drivers out, and return the trajectories that they were ever sent."""
        end = time.monotonic() + 1.5
        self.probe.spin_until(lambda: time.monotonic() > end)
        self.reports.clear()
        return int(self.until(self.figures, alive=self.drivers)["trajectories"])

    def assert_stopped(self, cause, status=1):
        """Return how many trajectories the drivers were sent."""
        self.probe.spin_until(lambda: self.graph.process.poll() is not None)
        assert (self.graph.wait(), cause in self.graph.stderr) == (status, True), self.graph.stderr
        assert "Traceback" not in self.graph.stderr and not self.graph.living()
        sent = self.settle()
        self.listen_to_joints()
        assert np.ptp([each.position for each in self.joints], axis=0).max() < 1e-3
        assert self.figures().get("blower_tool", "off") == "off"
        return sent
