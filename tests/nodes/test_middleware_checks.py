"""`rl doctor` knows the drivers' middleware and distribution by their publishers."""

import pytest
from rclpy.topic_endpoint_info import TopicEndpointInfo
from sensor_msgs.msg import JointState

from rl_nodes.hardware.middleware_checks import drivers_ros, our_ros


@pytest.fixture
def publisher(probe):
    probe.node.create_publisher(JointState, "/joint_states", 1)
    (found,) = probe.spin_until(lambda: probe.node.get_publishers_info_by_topic("/joint_states"))
    return found


def failures(publisher, has_services=True):
    findings = list(drivers_ros({"/joint_states": [publisher]}, has_services=has_services))
    assert len(findings) == 2
    return [each.seen for each in findings if each.remedy]


def test_another_middleware_fails_only_where_services_are_needed(publisher):
    assert not failures(publisher)
    publisher.endpoint_gid = [0x01, 0x10, *publisher.endpoint_gid[2:]]
    assert failures(publisher) == ["/joint_states comes from rmw_cyclonedds_cpp"]
    assert not failures(publisher, has_services=False)


@pytest.mark.parametrize(
    ("name", "is_older"), [("_NODE_NAME_UNKNOWN_", True), ("_CREATED_BY_BARE_DDS_APP_", False)]
)
def test_a_node_that_tells_neither_hash_nor_name_is_older(name, is_older, publisher):
    bare = TopicEndpointInfo(
        node_name=name, endpoint_gid=publisher.endpoint_gid, topic_type_hash={"version": 0}
    )
    assert failures(bare) == ["/joint_states comes from Humble or older"] * is_older


def test_another_sourced_distribution_fails(domain, monkeypatch):
    assert not our_ros().remedy
    monkeypatch.setenv("ROS_DISTRO", "humble")
    assert our_ros().remedy and "but humble is sourced" in our_ros().seen
