"""The episode loop, and the parts that the nodes share with the commands."""

import io
import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from setups import fresh_setup

from rl_core.contracts.data import EpisodeKey, Stream
from rl_core.contracts.errors import InputError
from rl_core.contracts.specs import SpecError
from rl_core.runs.folder import RunFolder
from rl_core.runs.loop import play_episodes
from rl_core.runs.reporting import video
from rl_core.runs.reporting.episode_logger import EpisodeLogger
from rl_core.runs.training.stored_learner import StoredLearner
from rl_core.storage.replay import read_replay, shard_path, write_shard


def toy(*overrides):
    return fresh_setup("toy", overrides=overrides)


def play(setup, episodes, environments=1, seed=0, into=None, **options):
    played = [] if into is None else into
    play_episodes(
        [setup.make_environment() for _ in range(environments)],
        setup.make_policy(),
        [EpisodeKey(Stream.TRAIN, "near", seed, index) for index in range(episodes)],
        spec=setup.task.spec,
        run="test",
        explore=True,
        on_episode=played.append,
        **options,
    )
    return played


def actions(episodes):
    return {t.id: t.executed.parameters["at"].tobytes() for episode in episodes for t in episode}


@given(st.integers(1, 7), st.integers(2, 5), st.integers(0, 2**32 - 1))
def test_the_number_of_environments_changes_no_action(episodes, environments, seed):
    setup = toy()
    alone = actions(play(setup, episodes, 1, seed))
    assert len(set(alone.values())) == 3 * episodes
    assert actions(play(setup, episodes, environments, seed)) == alone


def test_state_and_observations_carry_over_within_an_episode_only():
    for episode in play(toy(), 3, environments=2):
        assert [int(t.decision.state["decisions"]) for t in episode] == [1, 2, 3]
        assert [t.last for t in episode] == [False, False, True]
        assert episode[0].next_observation is episode[1].observation


def test_a_stop_hands_over_the_unfinished_episode():
    def stop_in_the_second(episode):
        if (episode[-1].episode.index, len(episode)) == (1, 2):
            raise KeyboardInterrupt

    played = []
    with pytest.raises(KeyboardInterrupt):
        play(toy(), 5, into=played, on_step=stop_in_the_second)
    assert [(len(episode), episode[-1].last) for episode in played] == [(3, True), (2, False)]


@pytest.mark.parametrize(("fault", "error"), [("crash", ZeroDivisionError), ("nan", SpecError)])
def test_a_fault_hands_over_the_sound_steps(fault, error):
    played = []
    with pytest.raises(error):
        play(toy(f"world.{fault}_episodes=[1]"), 5, into=played)
    assert [len(episode) for episode in played] == [3, 1]


def test_the_logger_scores_whole_episodes_and_saves_when_interrupted(tmp_path):
    setup = toy()
    whole, other = play(setup, 2)
    with pytest.raises(KeyboardInterrupt), EpisodeLogger(tmp_path, setup, 5) as logger:
        for episode in (whole, other[:2], other[1:]):
            logger.add(episode)
        raise KeyboardInterrupt
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert (summary["episodes"], summary["unfinished_episodes"]) == (1, 2)
    assert summary["metrics"]["error"]["mean"] == pytest.approx(setup.task.metrics(whole)["error"])


def test_a_stored_learner_counts_transitions_once_and_keeps_nan_out(tmp_path):
    setup = toy()
    first, second, third = play(setup, 3)
    poisoned = replace(third[2], next_truth={"error": np.array(np.nan)})
    with RunFolder(tmp_path, setup, "launch", 0) as folder:
        learner = StoredLearner(setup, folder).begin()
        for episode in (first, first, second[1:2], second):
            learner.add(episode)
        with pytest.raises(SpecError):
            learner.add([*third[:2], poisoned])
        learner.update()
        learner.save()
        learner.add(third)
    stored = read_replay(tmp_path, "toy", setup.task.spec)
    assert [[t.step for t in e] for e in stored] == [[0, 1, 2], [1], [0], [2], [0, 1, 2]]
    with (
        RunFolder(tmp_path, setup, "launch", 0, resume=True) as folder,
    ):
        resumed = StoredLearner(setup, folder).begin()
        resumed.add(third)
        assert resumed.samples == learner.samples == 9
        assert resumed.weights.version == 1


@pytest.mark.parametrize("part", ["truth", "next_truth"])
@pytest.mark.parametrize("truth", [{}, {"dot": np.zeros(3, "f4"), "error": np.zeros((), "f4")}])
def test_a_transition_without_the_truth_for_learning_is_never_stored(tmp_path, part, truth):
    setup = toy()
    (episode,) = play(setup, 1)
    lacking = [replace(transition, **{part: truth}) for transition in episode]
    setup.task.spec.check_transition(lacking[0])  # it may be played
    with RunFolder(tmp_path, setup, "launch", 0) as folder:
        learner = StoredLearner(setup, folder).begin()
        with pytest.raises(SpecError, match=r"truth for learning.*'dot'"):
            learner.add(lacking)
        assert not shard_path(tmp_path, 0).exists()
        learner.add(episode)
        assert learner.samples == 3
        write_shard(shard_path(tmp_path, 1), "toy", setup.task.spec, lacking)
        with pytest.raises(InputError, match=r"00000001\.h5 cannot be learned from"):
            learner.add_next_shard()


def test_a_long_video_is_thinned_sped_up_and_ends_on_its_last_picture():
    camera = video.VideoRecorder()
    assert camera.encode() is None
    for index in range(1000):
        camera(np.full((8, 960, 3), 255 if index == 999 else index * 13 % 199, np.uint8), 0.1)
    with Image.open(io.BytesIO(camera.encode())) as animation:
        assert animation.size == (video.MAX_SIDE, 4)
        assert video.MAX_FRAMES / 2 <= animation.n_frames <= video.MAX_FRAMES + 1
        milliseconds = 0
        for frame in range(animation.n_frames):
            animation.seek(frame)
            last = np.asarray(animation.convert("RGB"))
            milliseconds += animation.info["duration"]
    assert last.min() > 245
    assert milliseconds / 1000 == pytest.approx(video.MAX_SECONDS + 1.5, abs=0.3)
