"""Each node started by itself, and spoken to as a stranger would."""

from dataclasses import replace

import numpy as np
import pytest
from action_msgs.msg import GoalStatus
from rcl_interfaces.srv import DescribeParameters, ListParameters
from rclpy.action import ActionClient
from ros_harness import KEY, figures, node_command, toy_episode
from setups import shipped_setup
from std_msgs.msg import Header
from std_srvs.srv import Trigger
from tf2_msgs.msg import TFMessage

from rl_core.contracts.data import Action, Query, Weights
from rl_core.storage.checkpoints import find_checkpoint, read_checkpoint
from rl_core.storage.messages import read_arrays, read_decision
from rl_interfaces.action import ExecutePrimitive
from rl_interfaces.msg import RobotFeedback
from rl_interfaces.srv import Reset, SelectAction
from rl_nodes.common.parameters import PARAMETERS
from rl_nodes.messages import envelopes, sensors, topics

pytestmark = pytest.mark.process


@pytest.mark.ci
def test_a_runner_alone_names_what_is_missing(start, tmp_path):
    runner = start(
        *node_command("episode_runner", task="toy", policy="random", timeout=0.5, out="r")
    )
    assert runner.wait() == 1
    assert "Waited 0.5 s for the service `reset` of sim_bridge" in runner.stderr
    assert not (tmp_path / "r").exists()


@pytest.mark.parametrize(
    ("odd", "change", "difference"),
    [
        ("sim_bridge", {"config": "short.yaml"}, "world.steps = 1, not 3"),
        ("policy", {"policy": "linear", "shipped_weights": False}, "policy = linear, not random"),
    ],
)
def test_nodes_that_disagree_give_no_scores(odd, change, difference, start, tmp_path):
    (tmp_path / "short.yaml").write_text("world: {steps: 1}")
    common = {"task": "toy", "policy": "random"}
    for name in ("sim_bridge", "perception", "policy"):
        start(*node_command(name, **common | (change if name == odd else {})))
    runner = start(*node_command("episode_runner", **common, pictures=False, out="run"))
    assert runner.wait() == 2 and not (tmp_path / "run").exists()
    assert f"The node {odd} " in runner.stderr and difference in runner.stderr


def test_a_parameter_of_the_wrong_type_is_bad_input(start):
    runner = start(*node_command("episode_runner", task="toy", policy="random", episodes="few"))
    assert runner.wait() == 2
    assert "episodes" in runner.stderr and "Traceback" not in runner.stderr


@pytest.mark.ci
def test_the_learner_counts_once_refuses_bad_truth_and_resumes(start, probe, tmp_path):
    command = node_command("learner", task="toy", shipped_weights=False, out="learner")
    reports = probe.collect(topics.DIAGNOSTICS)
    first, second = toy_episode(0), toy_episode(1)
    poisoned = replace(second[1], next_truth={"error": np.array(np.nan, np.float32)})
    truthless = replace(second[1], next_truth={})

    def feed(transitions):
        reports.clear()
        learner = start(*command)
        publisher = probe.publisher(topics.TRANSITIONS)
        probe.spin_until(
            lambda: (
                probe.node.count_publishers(topics.WEIGHTS.name) and figures(reports).get("weights")
            )
        )
        for transition in transitions:
            publisher.publish(envelopes.write_transition(Header(), "toy", transition))
        probe.spin_until(lambda: figures(reports).get("received") == str(len(transitions)))
        assert probe.call(Trigger, topics.SAVE_LEARNER, Trigger.Request()).success
        learner.process.terminate()
        learner.succeed()
        probe.node.destroy_publisher(publisher)
        return learner, read_checkpoint(find_checkpoint(tmp_path / "learner"), "toy")

    learner, saved = feed([*first, *first, second[0], poisoned, truthless, second[2]])
    assert "Refused a transition" in learner.stderr
    assert saved.card["samples"] == 3 + 2
    assert np.isfinite(saved.weights.tensors["matrix"]).all()
    _, resumed = feed([*first, *toy_episode(2)])
    assert resumed.card["samples"] == 3 + 2 + 3
    assert resumed.weights.version == saved.weights.version + 1


@pytest.mark.ci
def test_the_policy_takes_only_weights_that_fit(start, probe, toy_run):
    start(*node_command("policy", task="toy", checkpoint=str(toy_run), learn=True))
    reports = probe.collect(topics.DIAGNOSTICS)
    publisher = probe.publisher(topics.WEIGHTS)
    observation = toy_episode(0)[0].observation

    def offer(version, matrix):
        weights = Weights(version, {"matrix": matrix.astype(np.float32)})
        publisher.publish(envelopes.write_weights(Header(), "toy", "linear", weights))

    def ask(observation):
        request = envelopes.write_query(Query(observation, {}, 0, False))
        return probe.call(SelectAction, topics.SELECT_ACTION, request)

    offer(70, 2 * np.eye(2))
    probe.spin_until(lambda: figures(reports).get("weights") == "70")
    offer(71, np.full((2, 2), np.nan))
    probe.spin_until(lambda: "NaN" in figures(reports)["last_warning"])
    offer(72, np.eye(3))
    probe.spin_until(lambda: "not those of" in figures(reports)["last_warning"])
    decision = read_decision(ask(observation).decision)
    assert decision.weights_version == 70
    assert decision.action.parameters["at"].tolist() == (2 * observation["seen"]).tolist()
    assert "expected ['color', 'seen', 'step']" in ask({}).error

    names = probe.call(
        ListParameters, "policy/list_parameters", ListParameters.Request()
    ).result.names
    declared = PARAMETERS.keys() - {"use_sim_time"}  # rclpy declares that one itself
    ours = DescribeParameters.Request(names=[name for name in names if name in declared])
    described = probe.call(DescribeParameters, "policy/describe_parameters", ours).descriptors
    assert len(described) >= 8 and all(each.description for each in described)


@pytest.mark.ci
def test_the_bridge_refuses_bad_commands_and_goes_on(start, probe):
    start(*node_command("sim_bridge", task="toy", policy="random"))
    client = ActionClient(probe.node, ExecutePrimitive, topics.EXECUTE_PRIMITIVE)

    def reset(key):
        return probe.call(Reset, topics.RESET, Reset.Request(episode=envelopes.write_key(key)))

    def execute(at):
        action = envelopes.write_action(Action("point", {"at": np.array(at, np.float32)}))
        probe.spin_until(client.server_is_ready)
        goal = probe.result(client.send_goal_async(ExecutePrimitive.Goal(action=action)))
        ended = probe.result(goal.get_result_async())
        status = GoalStatus.STATUS_ABORTED if ended.result.error else GoalStatus.STATUS_SUCCEEDED
        assert ended.status == status
        probe.spin_until(lambda: goal.status == status)
        assert not probe.result(goal.cancel_goal_async()).goals_canceling
        assert probe.result(goal.get_result_async()) == ended
        return ended.result

    assert "Unknown split" in reset(replace(KEY, split="moon")).error
    assert "Call `reset` first" in execute([0, 0]).error
    assert not reset(KEY).error
    assert "NaN" in execute([0, np.nan]).error
    assert execute([0, 0]).stage == "point"
    client.destroy()


def test_the_bridge_publishes_the_joints_of_its_feedback_as_a_joint_state(start, probe):
    start(*node_command("sim_bridge", task="cloth", policy="random"))
    states = probe.collect(topics.JOINT_STATES)
    feedback = probe.collect(topics.FEEDBACK)
    key = envelopes.write_key(replace(KEY, split="normal_rect"))
    assert not probe.call(Reset, topics.RESET, Reset.Request(episode=key)).error
    probe.spin_until(lambda: states and feedback)
    assert states[0].header == feedback[0].header
    assert list(states[0].position) == read_arrays(feedback[0].arrays)["joints"].ravel().tolist()
    angles = dict(zip(states[0].name, states[0].position, strict=True))
    assert len(angles) == 18
    assert angles["left_shoulder_pan_joint"] < 0 < angles["right_shoulder_pan_joint"]


@pytest.mark.ci
def test_perception_waits_for_a_frame_taken_after_the_command(start, probe):
    start(*node_command("perception", task="toy", policy="random"))
    observations = probe.collect(topics.OBSERVATION)
    reports = probe.collect(topics.DIAGNOSTICS)
    camera = {n: probe.publisher(topic) for n, topic in topics.camera_topics("overhead").items()}
    tf = probe.publisher(topics.TF)
    feedback = probe.publisher(topics.FEEDBACK)
    world = shipped_setup("toy", policy="random").make_environment().world

    def at(second, frame="optical"):
        header = Header(frame_id=frame)
        header.stamp.sec = second
        return header

    def show(second):
        (frame,) = world.capture()
        camera["color"].publish(sensors.write_image(at(second), frame.color))
        camera["depth"].publish(sensors.write_image(at(second), frame.depth))
        camera["info"].publish(sensors.write_camera_info(at(second), frame))
        pose = sensors.write_transform(at(second, "world"), "optical", frame.world_from_camera)
        tf.publish(TFMessage(transforms=[pose]))
        return frame

    arrays = envelopes.write_arrays(world.reset(KEY).feedback)
    ended = RobotFeedback(header=at(10), command_id="c", arrays=arrays)

    def complains_of_stale_frames():
        stale = show(9)
        feedback.publish(ended)
        status = reports[-1].status[0].message if reports else ""
        return "color/image_raw" in status and "camera_info" not in status and stale

    stale = probe.spin_until(complains_of_stale_frames)
    assert not observations

    def counts_a_damaged_frame():
        camera["color"].publish(sensors.write_image(at(11), stale.color))
        damaged = sensors.write_image(at(11), stale.depth)
        damaged.height += 1
        camera["depth"].publish(damaged)
        pose = sensors.write_transform(at(11, "world"), "optical", stale.world_from_camera)
        tf.publish(TFMessage(transforms=[pose]))
        return any(each.key == "skipped_frames" for each in reports[-1].status[0].values)

    probe.spin_until(counts_a_damaged_frame)
    world.reset(replace(KEY, index=1))
    fresh = probe.spin_until(lambda: (frame := show(12)) and observations and frame)
    assert observations[0].command_id == "c"
    (used,) = observations[0].frames
    assert used.camera == "overhead"
    assert [stamp.sec for stamp in (used.color, used.depth, used.pose)] == [12] * 3
    assert (read_arrays(observations[0].arrays)["color"] == fresh.color).all()
    assert (fresh.color != stale.color).any()
