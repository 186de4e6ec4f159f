"""Gymnasium environments as people write them."""

import itertools
import os
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st
from toy_envs import Dot, mean, play, same, setup_for, train

from rl_bringup.cli import main
from rl_core.config.layers import Layer, as_it_was
from rl_core.contracts.errors import InputError, RobotLearningError
from rl_core.contracts.specs import SpecError
from rl_tasks.pixels.config import PixelsConfig
from rl_tasks.pixels.observations import SEEN, VECTOR, ObservationForm

SIDE = 44
_numbers = itertools.count()


def register(entry_point, **options):
    name = f"Made{next(_numbers)}-v0"
    gymnasium.register(name, entry_point, **options)
    return name


def form_of(space, find_pictures=True):
    return ObservationForm(space, SIDE, find_pictures=find_pictures)


RANGES = [  # the space's bounds and type, and the values of black and white
    (0, 255, np.uint8, 0, 255),
    (0, 255, np.int64, 0, 255),
    (0, 255, np.float32, 0, 255),
    (0, 255, np.float32, 0, 1),
    (0, 1, np.float64, 0, 1),
    (-1, 1, np.float32, -1, 1),
    (-0.5, 0.5, np.float16, -0.5, 0.5),
    (0, 65535, np.uint16, 0, 65535),
    (0, np.inf, np.float32, 0, 255),
    (-np.inf, np.inf, np.float32, 0, 1),
    (-np.inf, np.inf, np.float32, -1, 1),
]


@given(
    seed=st.integers(0, 2**32),
    size=st.sampled_from([(32, 32), (44, 44), (48, 64), (90, 40)]),
    stack=st.sampled_from([(), (1,), (4,)]),
    channels=st.sampled_from([(), (1,), (3,), (4,)]),
    channels_first=st.booleans(),
    scale=st.sampled_from(RANGES),
    nesting=st.lists(st.sampled_from([0, "camera"]), max_size=2),
)
def test_every_form_of_a_picture_gives_the_same_bytes(
    seed, size, stack, channels, channels_first, scale, nesting
):
    planes = np.random.default_rng(seed).integers(0, 256, (*stack, *channels, *size), np.uint8)
    grey = form_of(spaces.Box(0, 255, size, np.uint8))
    expected = np.concatenate([grey.convert(each)[SEEN] for each in planes.reshape(-1, *size)])
    picture = np.moveaxis(planes, -3, -1) if channels and not channels_first else planes
    low, high, dtype, black, white = scale
    observation = (black + picture.astype(float) * (white - black) / 255).astype(dtype)
    space = spaces.Box(low, high, picture.shape, dtype)
    for key in nesting:
        space = spaces.Dict({key: space}) if key else spaces.Tuple([space])
        observation = {key: observation} if key else (observation,)
    form = form_of(space)
    assert form.specs[SEEN].shape == expected.shape
    assert np.abs(form.convert(observation)[SEEN] - expected.astype(int)).max() <= 1


def test_a_board_with_more_planes_than_rows_keeps_its_planes():
    board = np.zeros((20, 8, 8), np.float32)
    board[3] = 1
    seen = form_of(spaces.Box(0, 1, board.shape)).convert(board)[SEEN]
    assert seen.mean(axis=(1, 2)).tolist() == (255 * board[:, 0, 0]).tolist()


def test_cameras_are_stacked_numbers_kept_and_text_left_out():
    parts = {
        "a_depth": spaces.Box(0, 2, (32, 32)),
        "b_mask": spaces.MultiBinary((16, 16)),
        "joints": spaces.Box(-1, 1, (2,)),
        "mission": spaces.Space(),
        "turn": spaces.Discrete(2),
    }
    form = form_of(spaces.Dict(parts))
    values = np.full((32, 32), np.inf), np.ones((16, 16), bool), [0.5, 0], "go", 1
    arrays = form.convert(dict(zip(parts, values, strict=True)))
    assert (arrays[SEEN] == np.full((2, SIDE, SIDE), 255)).all()
    assert arrays[VECTOR].tolist() == [0.5, 0, 0, 1]
    assert "observation['mission'] is left out" in " ".join(form.notes())


@pytest.mark.parametrize(
    "space",
    [
        spaces.Box(-1, 1, (5, 5)),
        spaces.Box(-np.inf, np.inf, (16, 17)),
        spaces.Box(0, 255, (12288,), np.uint8),
    ],
)
def test_what_might_be_a_picture_is_not_flattened_in_silence(space):
    form = form_of(space)
    assert form.specs[SEEN].shape == (np.prod(space.shape),)
    assert "read as a vector" in next(form.notes())


def test_an_earlier_run_keeps_the_vector_that_its_weights_were_trained_on():
    stored = as_it_was(PixelsConfig, Layer("a run", {"env": "Any-v0"}, stored=True)).values
    space = spaces.Box(0, 255, (3, 64, 64), np.uint8)
    assert form_of(space, stored["find_pictures"]).specs[SEEN].shape == (12288,)


def test_nan_in_a_picture_is_not_taken_for_black():
    with pytest.raises(SpecError, match="NaN"):
        form_of(spaces.Box(0, 1, (32, 32))).convert(np.full((32, 32), np.nan))


class SignedDot(Dot):
    """A number beside the picture says whether the square's side counts, or the other one."""

    observation_space = spaces.Dict(
        picture=spaces.Box(0, 1, (2, 60, 60)), sign=spaces.Box(-1, 1, (1,))
    )

    def picture(self):
        self.swaps = self.np_random.random() < 0.5
        return {"picture": [super().picture() / 255] * 2, "sign": [1.0 - 2 * self.swaps]}

    def step(self, action):
        return super().step(action != self.swaps)


@pytest.mark.learning
def test_a_policy_learns_from_a_picture_and_a_number_together(tmp_path):
    setup = setup_for(register(SignedDot, max_episode_steps=4), "network.frames=1")
    episodes = play(setup, 20, train(setup, 6000, tmp_path))
    assert mean(setup, episodes) > 3.6  # either alone earns 2
    assert setup.task.report(episodes[0])[0].panels


class Ten(gymnasium.Env):
    """It earns 1 a step, for ten steps. `reset` and `step` return what `change` makes of that."""

    observation_space = spaces.Box(-1, 1, (3,))
    action_space = spaces.Discrete(2)

    def __init__(self, reset=lambda *result: result, step=lambda *result: result, nan=(0, 0)):
        self.change = reset, step
        self.nan = nan  # its chance at a reset and at a step

    def seen(self, chance):
        return np.full(3, np.nan if self.np_random.random() < chance else 0, np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.change[0](self.seen(self.nan[0]), {})

    def step(self, action):
        self.steps += 1
        return self.change[1](self.seen(self.nan[1]), 1.0, self.steps == 10, False, {})


@pytest.mark.parametrize("wrap", [np.array, np.atleast_1d, np.atleast_2d, lambda value: [value]])
def test_values_in_arrays_are_numbers(wrap):
    def step(seen, *values):
        return seen.tolist(), *map(wrap, values[:3]), {}

    setup = setup_for(register(Ten, kwargs={"step": step}))
    assert mean(setup, play(setup, 1)) == 10


BREACHES = {
    "`reset` returned one ndarray": {"reset": lambda seen, info: seen},
    "`reset` returned a NoneType as its info": {"reset": lambda seen, info: (seen, None)},
    r"`step`.*4.*terminated, truncated, info\)": {"step": lambda *result: (*result[:3], {})},
    r"`step`.*NoneType.*terminated, truncated, info\)": {"step": lambda *result: None},
    "`reward` is None": {"step": lambda seen, _, *rest: (seen, None, *rest)},
    r"`reward` is \[1, 2\]": {"step": lambda seen, _, *rest: (seen, [1, 2], *rest)},
    r"shape \(2,\), but its space has shape \(3,\)": {"reset": lambda seen, _: (seen[:2], {})},
    "observation has .*dict": {"step": lambda seen, *rest: ({"a": seen}, *rest)},
    r"test_gymnasium_world.py, line \d+: ZeroDivisionError": {"step": lambda *result: 1 / 0},
    "cannot make.*'speed'": {"speed": 1},
}


@pytest.mark.parametrize("cause", BREACHES)
@pytest.mark.parametrize("limit", [None, 20])
def test_a_breach_of_the_contract_is_named(cause, limit):
    name = register(Ten, kwargs=BREACHES[cause], max_episode_steps=limit)
    with pytest.raises(InputError, match=cause):
        play(setup_for(name), 1)


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ({"reset": lambda self: np.zeros(3)}, "seed=None, options=None"),
        ({"observation_space": (3,)}, "`observation_space`"),
        ({"observation_space": spaces.Dict(a=spaces.Discrete(2))}, r"no observation\['a'\]"),
        (
            {
                "observation_space": spaces.Box(0, 1, (32, 32)),
                "seen": lambda self, chance: np.full((32, 32), 200),
            },
            "to 200, but its space from 0 to 1",
        ),
    ],
)
def test_a_wrong_class_is_named(members, cause):
    with pytest.raises(InputError, match=cause):
        play(setup_for(register(type("Wrong", (Ten,), members))), 1)


def test_rare_nan_cuts_episodes_short_and_a_resume_changes_no_bit(tmp_path):
    setup = setup_for(register(Ten, kwargs={"nan": (0.1, 0.05)}))
    whole = train(setup, 512, tmp_path / "whole")
    train(setup, 256, tmp_path / "parts")
    assert same(whole.tensors, train(setup, 512, tmp_path / "parts", resume=True).tensors)
    assert all(np.isfinite(tensor).all() for tensor in whole.tensors.values())


@pytest.mark.parametrize("nan", [(1, 0), (0, 1)])
def test_nan_in_every_episode_ends_the_run(tmp_path, nan):
    with pytest.raises(RobotLearningError, match=r"episodes in a row failed.*NaN"):
        train(setup_for(register(Ten, kwargs={"nan": nan})), 256, tmp_path)


gymnasium.register("RareNan-v0", Ten, kwargs={"nan": (0, 0.01)})
gymnasium.register(
    "NeverEnds-v0",
    Ten,
    kwargs={"step": lambda seen, *rest: (seen, np.nan if rest[1] else 1, *rest[1:])},
)


@pytest.mark.process
@pytest.mark.parametrize(
    ("name", "status", "said"), [("RareNan", 0, "cut short"), ("NeverEnds", 1, "failed")]
)
def test_the_command_tells_of_nan(tmp_path, capsys, monkeypatch, name, status, said):
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(sys.path))
    settings = ["--set", f"env={__name__}:{name}-v0", "train.report_episodes=0"]
    options = ["--steps", "1000", "--workers", "1", "--out", str(tmp_path / "run")]
    assert (main(["train", "pixels", *options, *settings]) or 0) == status
    assert said in capsys.readouterr().err
