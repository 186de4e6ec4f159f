"""The functions of `rl_core.api`, as a script calls them."""

import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import torch
from command_fixtures import LocalWorker
from paths import REPOSITORY, VERSION_1
from torch.utils.data import DataLoader, Dataset

from rl_core import api
from rl_core.runs.collection import worker_pool
from rl_core.runs.reporting.episode_logger import EpisodeLogger

FRAME = REPOSITORY / "examples" / "frame"


@pytest.fixture(scope="module", autouse=True)
def workers_in_this_process():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(worker_pool, "_Process", LocalWorker)
        yield


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    settings = {"world.steps": np.int64(2), "train": {"report_episodes": 0}}
    return api.train("toy", steps=2e2, out=str(out), workers=1, overrides=settings)


@pytest.fixture(scope="module")
def frame():
    names = ("color.png", "depth.png", "intrinsics.txt", "pose.txt")
    color, depth, intrinsics, pose = (str(FRAME / name) for name in names)
    return api.read_frame(color, depth, 0.001, intrinsics, pose)


def test_a_trained_policy_scores_as_with_the_command(run, rl_here, tmp_path):
    assert run.summary["samples"] == 200
    options = {"checkpoint": run.folder, "episodes": 3, "workers": 1}
    with ThreadPoolExecutor() as threads:  # as a notebook or a server would call it
        result = threads.submit(api.evaluate, "toy", out=tmp_path / "a", **options).result()
    flags = [f"--{name}={value}" for name, value in options.items()]
    printed = json.loads(rl_here("eval", "toy", *flags, "--json", "--out", tmp_path / "b").stdout)
    assert result.summary["metrics"] == printed["metrics"]


def test_an_interrupted_run_does_not_pass_for_a_whole_one(run, tmp_path, monkeypatch):
    add = EpisodeLogger.add_result

    def add_and_interrupt(logger, result):
        add(logger, result)
        os.kill(os.getpid(), signal.SIGINT)

    monkeypatch.setattr(EpisodeLogger, "add_result", add_and_interrupt)
    with pytest.raises(api.RunInterrupted) as caught:
        api.evaluate("toy", checkpoint=run.folder, episodes=5, workers=1, out=tmp_path)
    assert caught.value.result.summary["episodes"] == 1


def test_a_dataset_has_each_stored_transition_in_order(run):
    dataset = api.read_transitions(run.folder)
    spec = api.resolve("toy", checkpoint=str(run.folder)).task.spec
    stored = [step for episode in api.read_replay(run.folder, "toy", spec) for step in episode]
    assert isinstance(dataset, Dataset) and len(dataset) == len(stored) >= 200
    for index in (0, 1, 2, 101, -1):
        item = dataset[index]
        step = stored[index]
        assert dataset.transition(index).id == step.id
        assert (item["episode"], item["step"]) == divmod(index % len(stored), 2)
        assert np.array_equal(item["next_observation"]["color"], step.next_observation["color"])
        assert np.array_equal(item["parameters"]["point"]["at"], step.executed.parameters["at"])
    with pytest.raises(IndexError):
        dataset[len(stored)]


@pytest.mark.parametrize("task", ["cloth", "push_grasp", "articulated"])
def test_the_released_runs_of_each_task_can_be_batched(task):
    dataset = api.read_transitions(VERSION_1 / "runs" / task)
    batch = next(iter(DataLoader(dataset, batch_size=len(dataset))))
    executed = [dataset.transition(index).executed.primitive for index in range(len(dataset))]
    assert [dataset.primitives[number] for number in batch["primitive"]] == executed
    for tensor in batch["observation"].values():
        assert len(tensor) == len(dataset) and torch.isfinite(tensor * 2).all()


def test_a_policy_acts_on_a_stored_observation(run):
    step = api.read_transitions(run.folder).transition(0)
    policy = api.load_policy("toy", checkpoint=run.folder)
    at = policy.act(step.observation).action.parameters["at"]
    assert at == pytest.approx(step.truth["dot"], abs=0.2)
    with pytest.raises(api.InputError, match="'color', 'seen', 'step'"):
        policy.act({"color": step.observation["color"]})
    with pytest.raises(api.InputError, match="a decision's `state`"):
        policy.act(step.observation, state=policy.act(step.observation))


def test_a_policy_acts_on_the_tensors_of_a_dataset():
    dataset = api.read_transitions(VERSION_1 / "runs" / "articulated")
    policy = api.load_policy("articulated", checkpoint=VERSION_1 / "runs" / "articulated")
    stored = policy.act(dataset.transition(0).observation).action
    given = policy.act(dataset[0]["observation"]).action
    np.testing.assert_equal(vars(given), vars(stored))


def test_a_policy_predicts_from_a_picture_and_names_what_is_wrong(frame):
    policy = api.load_policy("cloth", policy="farthest_corners")
    assert policy.predict(frame).action.primitive == "lift"
    mistakes = {
        "Give a `CameraFrame`": {"frame": frame.color},
        "float32 metres": {"frame": replace(frame, depth=frame.depth.astype(np.uint16))},
        "must be a `Pose": {"frame": replace(frame, world_from_camera=np.eye(4))},
        "four finite": {"frame": replace(frame, world_from_camera=api.Pose((0, 0, 1), (3, 0, 0)))},
        "Did you mean 'flat_area'": {"frame": frame, "area": 0.3},
        "missing a required argument": {},
        "Give m²": {"frame": frame, "flat_area": 3500},
        "0 or more": {"frame": frame, "seed": -1},
    }
    for message, arguments in mistakes.items():
        with pytest.raises(api.InputError, match=message):
            policy.predict(**arguments)
    with pytest.raises(api.InputError, match="what `predict` returns"):
        api.draw_prediction(frame, api.Action("place"))


def test_an_empty_path_does_not_pass_for_no_pose():
    with pytest.raises(api.InputError, match="path is empty"):
        api.read_frame(
            FRAME / "color.png", FRAME / "depth.png", 0.001, FRAME / "intrinsics.txt", ""
        )


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (api.load_policy, {"task": "clothes"}, "Did you mean 'cloth'"),
        (api.load_policy, {"task": "cloth", "policy": "best"}, "Choose from: dextairity"),
        (api.load_policy, {"task": "cloth", "mode": "iron"}, "should be 'default'"),
        (api.load_policy, {"task": None}, "`task` is None"),
        (api.load_policy, {}, "missing a required argument"),
        (api.evaluate, {"task": "toy", "episode": 3}, "Did you mean 'episodes'"),
        (api.evaluate, {"task": "toy", "episodes": 0}, "greater than or equal to 1"),
        (api.evaluate, {"task": "toy", "episodes": True}, "Give a number"),
        (api.evaluate, {"task": "toy", "stream": "train"}, "'test' or 'validation'"),
        (api.evaluate, {"task": "cloth", "split": "towels"}, "Choose from: dress"),
        (api.train, {"task": "toy", "minutes": float("nan")}, "finite"),
        (api.train, {"task": "toy", "bags": "runs/data"}, "Give a list of paths"),
        (api.train, {"task": "toy", "overrides": "world.steps=1"}, "Give a dict"),
        (api.train, {"task": "toy", "overrides": {"world.step": 1}}, "'world.steps'"),
        (api.train, {"task": "toy", "out": ""}, "path is empty"),
        (api.read_transitions, {"run": "absent"}, "not a run's folder"),
        (api.read_transitions, {"run": VERSION_1 / "runs" / "pixels"}, "no transitions"),
    ],
)
def test_bad_arguments_are_named_and_leave_no_trace(
    function, arguments, message, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(api.InputError, match=message):
        function(**arguments)
    assert not any(tmp_path.iterdir())
