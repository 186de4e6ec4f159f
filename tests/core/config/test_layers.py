"""Defaults, checkpoints, files and overrides become one validated config."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from setups import fresh_setup, shipped_setup

from rl_core.config.layers import MAX_CONFIG_BYTES
from rl_core.contracts.data import Weights
from rl_core.contracts.errors import InputError
from rl_core.storage.checkpoints import Checkpoint, write_checkpoint

CLEAN = "learner:\n  rate: 0.001\ntrain:\n  steps: 1000\n"


def from_file(tmp_path, content):
    path = tmp_path / "settings.yaml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return fresh_setup("toy", config=path).config


def test_later_layers_win_and_sections_keep_their_other_settings(tmp_path):
    stored = {"world": {"steps": 5, "margin": 1}, "learner": {"rate": 0.5, "noise": 0.5}}
    weights = Weights(7, {"matrix": np.eye(2, dtype=np.float32)})
    write_checkpoint(tmp_path / "w", Checkpoint("toy", stored, weights))
    (tmp_path / "c").write_text("world: {margin: 2}\nlearner: {rate: 0.6}\ntrain: {steps: 9}")
    layers = {"checkpoint": tmp_path / "w", "config": tmp_path / "c"}
    setup = shipped_setup("toy", **layers, overrides=["learner.rate=0.7"])
    config = setup.config
    assert (config.world.steps, config.world.margin, config.learner.rate) == (5, 2, 0.7)
    assert (config.train.steps, config.train.episodes_per_iteration) == (9, 4)  # the task's own
    assert setup.weights.version == 7
    baseline = shipped_setup("toy", **layers, policy="random")
    assert baseline.weights is None and baseline.config.world.steps == 5


def test_shipped_weights_bring_only_their_sections_and_not_to_training(tmp_path, monkeypatch):
    import toy_task

    weights = Weights(7, {"matrix": np.eye(2, dtype=np.float32)})
    stored = {"world": {"steps": 5}, "learner": {"rate": 0.9}}
    write_checkpoint(tmp_path / "w", Checkpoint("toy", stored, weights))
    kind = replace(toy_task.LINEAR, shipped_weights=tmp_path / "w", shipped_sections=("world",))
    monkeypatch.setattr(toy_task, "LINEAR", kind)
    shipped = shipped_setup("toy")
    fresh = fresh_setup("toy")
    assert (shipped.weights.version, shipped.config.world.steps) == (7, 5)
    assert shipped.config.learner == fresh.config.learner
    assert shipped_setup("toy", checkpoint=tmp_path / "w").config.learner.rate == 0.9
    assert (fresh.weights, fresh.config.world.steps) == (None, 3)
    assert shipped_setup("toy", overrides=["policy=random"]).weights is None


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("0.001", "1e-3").replace("1000", "1e3"),
        CLEAN.replace("0.001", "'0.001'").replace("1000", "1_000"),
        CLEAN.replace("1000", "01000"),
        f"# Größe\n---\n{CLEAN}\nworld:\n#  steps: 4\n...\n",
        '{"learner": {"rate": 0.001}, "train": {"steps": 1000}}',
    ],
)
def test_files_as_people_save_them(tmp_path, content):
    config = from_file(tmp_path, content)
    assert (config.learner.rate, config.train.steps, config.world.steps) == (0.001, 1000, 3)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("lerner: {rate: 1}", "Did you mean 'learner'"),
        ("rate: 1", "Did you mean 'learner.rate'"),
        ("learner.rate: 1", "nest the parts"),
        ("learner:\n  rate: 1\n  rate: 2", "line 3 .*duplicate key"),
        ("learner:\n\trate: 1", "not tabs"),
        ("mode:\u00a0default\nlearner: {}", "no-break"),
        ("```yaml\nmode: default\n```", "line 1 is a Markdown code fence"),
        ("learner:\n  rate: 0,5", "learner.rate is '0,5'.*decimal point"),
        ("learner: {rate: 0,5}", "line 1: 0,5 looks like a decimal comma"),
        ("world:\n  nan_episodes: [1,5, 2]", "line 2: 1,5 looks like a decimal comma"),
        ("world: {nan_episodes: [true]}", "nan_episodes.0 should be a number"),
        ("learner:\n  rate: .nan", "finite"),
        ("learner:\n  rate: -1", "greater than 0"),
        ("learner:\n  rate:", "learner.rate is None"),
        ("learner: 3", "is a section"),
        ("train: {steps: true}", "should be a number"),
        ("train: {steps: 2.5}", "train.steps is 2.5"),
        ("- 1", "holds no settings"),
        ("1: 2", "unknown key"),
        ("a: 1\n---\nb: 2", "not valid YAML"),
        ("mode: !!python/object/apply:os.getcwd []", "not valid YAML"),
        ("world: &loop {steps: *loop}", "aliases"),
        ("# é".encode("latin-1"), "UTF-8"),
        pytest.param("[" * 600, "not valid YAML", id="deep"),
        pytest.param("#" * (MAX_CONFIG_BYTES + 1), "KiB", id="large"),
    ],
)
def test_a_wrong_file_gives_one_line_that_names_it(tmp_path, content, message):
    with pytest.raises(InputError, match=message) as raised:
        from_file(tmp_path, content)
    assert "settings.yaml" in str(raised.value) and "\n" not in str(raised.value)


@pytest.mark.parametrize("typed", ["[1,2,3,4,5,6]", "[1,2,3, 4,5,6]", "[1,2,3,\n  4, 5, 6]"])
def test_a_list_without_spaces_has_no_decimal_commas(tmp_path, typed):
    config = from_file(tmp_path, f"world:\n  nan_episodes: {typed}")
    assert list(config.world.nan_episodes) == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize("override", ["train.steps", "=3", "train..steps=3", "train.steps="])
def test_an_override_needs_a_key_and_a_value(override):
    with pytest.raises(InputError, match="KEY=VALUE"):
        fresh_setup("toy", overrides=[override])


@given(st.floats(1e-300, 1e300), st.integers(1, 10**15))
def test_numbers_survive_being_typed(rate, steps):
    overrides = [f"learner.rate={rate!r}", f" train.steps = {steps}"]
    config = fresh_setup("toy", overrides=overrides).config
    assert (config.learner.rate, config.train.steps) == (rate, steps)


@given(
    st.sampled_from(["policy", "world", "world.steps", "world.nan_episodes", "world.steps.x"]),
    st.text("[]{}:,&*!|>?-'\"#%@ \n01ae.", min_size=1, max_size=12),
)
def test_any_override_is_taken_or_refused_in_one_line(key, text):
    try:
        setup = fresh_setup("toy", overrides=[f"{key}={text}"])
    except InputError as error:
        assert "\n" not in str(error)
    else:
        assert setup.config.world.steps > 0
