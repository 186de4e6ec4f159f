"""The executor of the lock-step nodes runs every kind of callback that rclpy's own would."""

import pytest
import rclpy
from rclpy.event_handler import SubscriptionEventCallbacks
from rclpy.qos import QoSProfile, ReliabilityPolicy
from ros_harness import wait_until
from std_msgs.msg import String
from std_srvs.srv import Trigger

from rl_nodes.common.direct_executor import DirectExecutor


@pytest.fixture
def node(domain):
    rclpy.init(args=[], domain_id=domain)
    node = rclpy.create_node("direct")
    executor = DirectExecutor()
    executor.add_node(node)
    node.spin_until = lambda condition: wait_until(condition, lambda: executor.spin_once(0.01))
    yield node
    executor.remove_node(node)
    node.destroy_node()
    executor.spin_once(0.01)  # as a worker may that was still computing
    rclpy.shutdown()


def test_timers_topics_and_services_may_come_and_go(node):
    heard = []
    first = node.create_subscription(String, "words", lambda each: heard.append(each.data), 10)
    words = node.create_publisher(String, "words", 10)
    timer = node.create_timer(0.01, lambda: words.publish(String(data="tick")))
    node.spin_until(lambda: "tick" in heard)
    node.destroy_subscription(first)
    node.create_subscription(String, "words", lambda raw: heard.append(type(raw)), 10, raw=True)
    node.spin_until(lambda: bytes in heard)
    timer.cancel()
    node.create_service(Trigger, "ask", lambda _, response: Trigger.Response(message="yes"))
    client = node.create_client(Trigger, "ask")
    node.spin_until(client.service_is_ready)
    client.remove_pending_request(client.call_async(Trigger.Request()))
    call = client.call_async(Trigger.Request())
    node.spin_until(call.done)
    assert call.result().message == "yes"


def test_a_publisher_with_incompatible_qos_is_noticed(node):
    events = []
    callbacks = SubscriptionEventCallbacks(incompatible_qos=events.append)
    node.create_subscription(String, "words", lambda _: None, 1, event_callbacks=callbacks)
    best_effort = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
    node.create_publisher(String, "words", best_effort)
    assert node.spin_until(lambda: events)[0].total_count == 1
