"""On-policy learning through the commands."""

import json

import cv2
import numpy as np
import pytest
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_typestore

from rl_bringup.cli import main
from rl_core.runs.reporting.scalars import read_scalars
from rl_core.storage.checkpoints import find_checkpoint, read_checkpoint, weights_digest

CAR = ["--policy", "a2c", "--workers", 1, "--set", "env=MountainCar-v0", "max_steps=30"]
REPORTS = ["train.checkpoint_every=1", "train.report_episodes=2"]
SMALL = ["--set", "network={side: 44, channels: 4, features: 8}", "attention.form=mask"]


def rl(*arguments):
    assert main([*map(str, arguments)]) == 0


def weights_of(path):
    return read_checkpoint(find_checkpoint(path)).weights


@pytest.mark.process
def test_a_run_keeps_its_best_though_returns_are_negative_and_resumes_exactly(tmp_path, capsys):
    whole = tmp_path / "whole"
    cut = tmp_path / "cut"
    rl("train", "pixels", "--out", whole, "--steps", 4800, *CAR, *REPORTS)
    rl("train", "pixels", "--out", cut, "--steps", 400, *CAR, "train.report_episodes=0")
    rl("train", "pixels", "--out", cut, "--steps", 4800, "--workers", 1, "--resume")
    assert weights_digest(weights_of(cut)) == weights_digest(weights_of(whole))
    assert read_scalars(whole)["validation/return"] == {4160: -30, 4800: -30}
    assert read_checkpoint(whole / "best.safetensors").card["validation"] == -30
    assert not list(whole.rglob("*.h5"))
    options = "--episodes", 2, "--workers", 1, "--json", "--out", tmp_path / "eval"
    capsys.readouterr()
    rl("eval", "pixels", "--checkpoint", whole / "best.safetensors", *options)
    assert json.loads(capsys.readouterr().out)["metrics"]["return"]["mean"] == -30


def write_camera_bag(path, pictures):
    """Depth comes on a topic whose name does not say so."""
    store = get_typestore(Stores.ROS2_JAZZY)
    kind = "sensor_msgs/msg/Image"
    types = store.types
    header = types["std_msgs/msg/Header"](types["builtin_interfaces/msg/Time"](0, 0), "camera")
    with Writer(path, version=9) as bag:
        color, depth = (bag.add_connection(name, kind, typestore=store) for name in ("/a", "/b"))
        for time, picture in enumerate(pictures):
            for topic, encoding, size in ((color, "bgr8", 3), (depth, "16UC1", 2)):
                data = picture[..., :size].ravel()
                image = types[kind](header, 48, 64, encoding, 0, 64 * size, data)
                bag.write(topic, time, store.serialize_cdr(image, kind))


@pytest.mark.ci
@pytest.mark.process
def test_attention_learns_alike_from_a_folder_and_from_a_camera_bag(tmp_path):
    pictures = np.zeros((12, 48, 64, 3), np.uint8)
    (folder := tmp_path / "my frames é").mkdir()
    for number, picture in enumerate(pictures):
        picture[20:30, 4 * number : 4 * number + 10] = (0, 90, 255)
        cv2.imwrite(str(folder / f"frame {number}.PNG"), picture)
    write_camera_bag(tmp_path / "camera", pictures)
    rl("train", "pixels", "--log", folder, "--out", tmp_path / "one", *SMALL)
    rl("train", "pixels", "--bag", tmp_path / "camera", "--out", tmp_path / "two", *SMALL)
    one = weights_of(tmp_path / "one")
    two = weights_of(tmp_path / "two")
    assert weights_digest(one) == weights_digest(two) and one.version == 1
    settings = *SMALL, "attention={form: mask, frozen: all}", "ppo.rollout_steps=4", *REPORTS
    options = "--warm-start", f"attention={tmp_path / 'one'}", "--steps", 1, "--workers", 1
    rl("train", "pixels", "--out", tmp_path / "run", *options, *settings)
    name = "attention.mapper.0.weight"
    assert np.array_equal(weights_of(tmp_path / "run").tensors[name], one.tensors[name])
    assert list((tmp_path / "run").glob("*.webp"))
