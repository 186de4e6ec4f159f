"""Navigation through the commands."""

import json
import signal
from itertools import count

import numpy as np
import pytest
from paths import REPOSITORY
from PIL import Image
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_typestore
from setups import shipped_setup
from toy_envs import mean, play

from rl_bringup.cli import main
from rl_core.contracts.data import EpisodeKey, Stream
from rl_core.contracts.protocols import SceneFiles
from rl_core.runs.reporting.scalars import read_scalars
from rl_core.runs.reporting.scores import read_scores
from rl_core.storage.checkpoints import find_checkpoint, read_checkpoint, weights_digest
from rl_tasks.navigation.agent.learner import NavigationLearner
from rl_tasks.navigation.config import NavigationConfig
from rl_tasks.navigation.perceiver import view_intrinsics
from rl_tasks.navigation.policies import SPLITNET
from rl_tasks.navigation.sim.camera import render
from rl_tasks.navigation.sim.scenes import SceneSampler

STAGES = (
    "stages=[{losses: [visual, motion], frozen: [policy]}, "
    "{losses: [visual, motion, policy], frozen: [], method: cloning}, {share: 2}]"
)
CUTS = 192, 384  # samples, in the middle of cloning and of PPO
SMALL = ["--workers", 1, "--set", "ppo={environments: 4, rollout_steps: 8}", "max_steps=20"]


def rl(*arguments, status=0):
    assert main([*map(str, arguments)]) == status


def weights_of(path):
    return read_checkpoint(find_checkpoint(path)).weights


@pytest.mark.ci
@pytest.mark.process
def test_a_staged_run_reports_and_resumes_exactly_within_a_stage(tmp_path, monkeypatch, capsys):
    whole = tmp_path / "whole"
    cut = tmp_path / "cut"
    command = "train", "navigation", *SMALL, STAGES, "train.report_episodes=2"
    start = [*map(str, command), "--steps", "512", "--out"]
    resume = ["train", "navigation", "--workers", "1", "--resume", "--out"]
    assert main([*start, str(whole)]) == 0
    rows = count(1)
    add_steps = NavigationLearner.add_steps

    def add_and_interrupt(learner, row):
        if next(rows) * len(row) in CUTS:
            signal.raise_signal(signal.SIGINT)
        return add_steps(learner, row)

    monkeypatch.setattr(NavigationLearner, "add_steps", add_and_interrupt)
    for arguments, samples in zip((start, resume, resume), (*CUTS, 512), strict=True):
        main([*arguments, str(cut)])
        assert read_checkpoint(find_checkpoint(cut)).card["samples"] == samples
    assert weights_digest(weights_of(cut)) == weights_digest(weights_of(whole))
    scalars = read_scalars(whole)
    assert all(
        scalars[f"run/{k}_seconds"][512] > 0 for k in ("simulation", "inference", "learning")
    )
    assert scalars["learner/stage"] == {512: 3} and scalars["learner/depth_loss"]
    assert len(read_scores(next((whole / "validation").iterdir()))) == 2
    with Image.open(whole / "animation.webp") as video:
        assert video.n_frames > 5
    capsys.readouterr()
    rl("compare", whole, cut, "--json")
    assert json.loads(capsys.readouterr().out)["metric"] == "spl"


@pytest.mark.learning
@pytest.mark.parametrize(
    ("mode", "metric", "lead"),
    [
        pytest.param("pointnav", "spl", 0.4, marks=pytest.mark.ci),
        ("explore", "cells", 15),
        ("flee", "distance", 2),
    ],
)
def test_the_shipped_policies_beat_a_random_walk(mode, metric, lead):
    def score(policy):
        setup = shipped_setup("navigation", policy=policy, overrides=[f"mode={mode}"])
        return mean(setup, play(setup, 8), metric)

    assert score("depth") > score("random") + lead


@pytest.mark.learning
def test_splitnet_keeps_its_score_in_its_own_conditions_and_only_depth_in_a_new_look():
    def score(policy, style):
        config = REPOSITORY / "config" / "navigation_splitnet.yaml"
        settings = [f"style={style}", "scan=true", "max_steps=200"]
        setup = shipped_setup("navigation", policy=policy, config=config, overrides=settings)
        return mean(setup, play(setup, 8), "spl")

    assert min(score("splitnet", "home"), score("depth", "factory")) > 0.7
    assert score("splitnet", "factory") < 0.3


def write_robot_bag(path, names, count):
    """RGB-D pictures of factories, as a RealSense's driver publishes them."""
    store = get_typestore(Stores.ROS2_JAZZY)
    config = NavigationConfig(style="factory")
    scenes = SceneSampler(config, SceneFiles())
    lens = view_intrinsics(config.view, 2)
    types = store.types
    image = "sensor_msgs/msg/Image"
    info = "sensor_msgs/msg/CameraInfo"
    region = types["sensor_msgs/msg/RegionOfInterest"](0, 0, 0, 0, False)
    with Writer(path, version=9) as bag:
        kinds = image, image, info
        topics = [
            bag.add_connection(*each, typestore=store) for each in zip(names, kinds, strict=True)
        ]
        for second in range(1, count + 1):
            scene = scenes.sample(EpisodeKey(Stream.TRAIN, "train", 0, second))
            building = scene.distances.lattice.building
            color, depth = render(building, scene.appearance, scene.start, 0.35, lens)
            stamp = types["builtin_interfaces/msg/Time"](second, 0)
            header = types["std_msgs/msg/Header"](stamp, "optical")
            millimetres = 1000 * depth
            calibration = np.zeros(5), lens.ravel(), np.eye(3).ravel(), np.zeros(12), 0, 0, region
            messages = [
                types[image](header, 80, 128, "rgb8", 0, 384, color.ravel()),
                types[image](
                    header, 80, 128, "16UC1", 0, 256, millimetres.astype("u2").view("u1").ravel()
                ),
                types[info](header, 80, 128, "plumb_bob", *calibration),
            ]
            for topic, message in zip(topics, messages, strict=True):
                bag.write(topic, second * 10**9, store.serialize_cdr(message, topic.msgtype))


@pytest.mark.ci
@pytest.mark.learning
def test_the_encoder_alone_adapts_from_a_robots_bag(tmp_path):
    names = (
        "/d455/color/image_raw",
        "/d455/aligned_depth_to_color/image_raw",
        "/d455/color/camera_info",
    )
    write_robot_bag(tmp_path / "bag", names, 90)
    rl("train", "navigation", "--bag", tmp_path / "bag", "--out", tmp_path / "run")
    before, after = (
        weights_of(each).tensors for each in (SPLITNET.shipped_weights, tmp_path / "run")
    )
    moved = {k.partition(".")[0] for k in before if not np.array_equal(before[k], after[k])}
    first, *_, last = read_scalars(tmp_path / "run")["held_out/depth_loss"].values()
    assert moved == {"encoder"} and last < 0.8 * first


def test_a_bag_whose_topics_say_nothing_needs_them_named(tmp_path, capsys):
    write_robot_bag(tmp_path / "bag", ("/a", "/b", "/c"), 8)
    command = "train", "navigation", "--bag", tmp_path / "bag", "--out", tmp_path / "run"
    rl(*command, status=2)
    assert "among: /a, /b, /c" in capsys.readouterr().err
    rl(*command, "--steps", 1, "--set", "bag_camera={color: /a, depth: /b, info: /c}")
    assert weights_of(tmp_path / "run").version == 1
