"""Our declarations of standard types must be the same types on the wire."""

import json
import os
from pathlib import Path

import pytest

# Generated from upstream's own definitions: control_msgs 5.8.0, and ur_msgs and tf2_msgs of Jazzy.
UPSTREAM = {
    "control_msgs/action/FollowJointTrajectory": (
        "738ebcb7a2d7cfa42f9f1001cc99ce3a4383d1cfe508015d9be8485e4b1c66f6"
    ),
    "control_msgs/action/GripperCommand": (
        "e17c0e644eccf14bea84a0a93e0977182872c2eb7873ca6694900059b46dbc84"
    ),
    "control_msgs/action/ParallelGripperCommand": (
        "adfd3c1ebe8abc38ebcc0e454b6423d291d4010dd5697d14eca5b9be4726ae18"
    ),
    "control_msgs/msg/JointTrajectoryControllerState": (
        "51d8dd89cc624cbe9daaeeb4d80d6de9b86168ffdc3be41fefc0953e3c26e480"
    ),
    "ur_msgs/srv/SetIO": "5cb0c89ea4479b2947fccdac0f92dd6636c4b7fc3a312f79ec7fb68a1daa6cd5",
    "tf2_msgs/msg/TFMessage": "e369d0f05a23ae52508854b66f6aa0437f3449d652e8cbf22d5abe85d020f087",
}


@pytest.mark.parametrize("name", UPSTREAM)
def test_the_type_hash_is_upstreams(name):
    files = [Path(at, "share", f"{name}.json") for at in os.environ["AMENT_PREFIX_PATH"].split(":")]
    built = json.loads(next(filter(Path.is_file, files)).read_text())["type_hashes"][0]
    assert built == {"type_name": name, "hash_string": f"RIHS01_{UPSTREAM[name]}"}
