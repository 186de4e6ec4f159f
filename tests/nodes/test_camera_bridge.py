"""The camera bridge as a process, with the test as its camera's driver."""

from dataclasses import replace

import numpy as np
import pytest
from camera_forms import LENSES, Form, messages, record, tf
from rig_copies import rig_copy
from ros_harness import node_command
from sensor_msgs.msg import CameraInfo, Image

from rl_core.storage.messages.sensors import read_depth
from rl_interfaces.msg import RobotFeedback
from rl_nodes.messages import envelopes, topics

pytestmark = pytest.mark.process
FORM = Form(LENSES[3], binning=(4, 4), color="yuyv", depth=("16UC1", 0.0001))


@pytest.fixture
def bridge(start, probe, tmp_path):
    """Starts the bridge. Returns it, what it relays as depth, and a function that shows a frame."""

    def bridge(**changes):
        settings = FORM.settings() | {"pose": "tf"} | changes
        drivers = {"world_frame": "world", "cameras": {"overhead": settings}}
        rig = rig_copy(tmp_path, "franka", drivers=drivers, safety={"camera_seconds": 30})
        node = start(*node_command("camera_bridge", rig=str(rig)))
        relayed = {part: probe.collect(t) for part, t in topics.camera_topics("overhead").items()}
        probe.collect(topics.TF)
        transforms = probe.publisher(topics.TF)
        kinds = {"color": Image, "depth": Image, "info": CameraInfo}
        publishers = {k: probe.node.create_publisher(v, settings[k], 2) for k, v in kinds.items()}

        def show(parts):
            transforms.publish(record("/tf", 1, tf(1)).data)  # long before the pictures
            for part, message in parts.items():
                publishers[part].publish(record(part, 9, message).data)

        return node, relayed["depth"], show

    return bridge


def test_a_bad_frame_is_skipped_and_a_slow_transform_is_held(bridge, probe):
    node, relayed, show = bridge()
    good = messages(FORM)
    damaged = good | {"depth": replace(good["depth"], data=good["depth"].data[:100])}
    probe.spin_until(lambda: show(damaged) or "was skipped" in node.stderr)
    topic = topics.FEEDBACK  # which the bridge hears only once it has had a good frame
    feedback = probe.node.create_publisher(RobotFeedback, topic.name, topic.offered or topic.qos)
    command = RobotFeedback(arrays=envelopes.write_arrays({"joints": np.zeros((1, 7))}))
    probe.spin_until(lambda: show(good) or feedback.publish(command) or relayed)
    assert np.median(read_depth(relayed[0])) == pytest.approx(1.2, abs=0.02)


def test_a_wrong_unit_stops_it_before_any_command(bridge, probe):
    node, relayed, show = bridge(depth_scale=0.001)
    good = messages(FORM)
    probe.spin_until(lambda: show(good) or "set its depth scale to 0.0001" in node.stderr)
    assert node.wait() == 2 and not relayed
