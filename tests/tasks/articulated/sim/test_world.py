"""The generated objects, the cup, and what an episode scores."""

from dataclasses import replace

import numpy as np
import pytest
from articulated_play import (
    OUT,
    SQUARE,
    Script,
    attach,
    drag,
    face_of,
    key,
    play,
    setup_for,
    training_keys,
)
from hypothesis import given, settings
from hypothesis import strategies as st

from rl_core.contracts.data import Action, EpisodeKey, Stream
from rl_core.contracts.errors import InputError, RobotLearningError
from rl_core.contracts.specs import SpecError
from rl_tasks.articulated.agent.samples import derive_samples
from rl_tasks.articulated.assets.categories import HELD_OUT
from rl_tasks.articulated.assets.generated import CATEGORIES, categories_of, generate
from rl_tasks.articulated.pictures import Comparison
from rl_tasks.articulated.sim.scenes import draw_object

SETUP = setup_for(*SQUARE, "mode=explore")


@pytest.fixture(scope="module")
def environment():
    return SETUP.make_environment()


def on(world, part):
    """Attach to a dresser's top, or to the front of a drawer."""
    normal = OUT if part else np.array([0, 0, 1.0])
    return attach(face_of(world, part, normal), normal)


def at_a_drawer(environment):
    """Return a dresser's key, and a point on its first drawer, which is about half open."""
    for instance in range(40):
        environment.reset(episode := key("dresser", instance))
        if (
            0.085
            < environment.world.start[0]
            < environment.world.scene.thing.joints[0].upper - 0.09
        ):
            return episode, face_of(environment.world, 1)
    raise AssertionError("No drawer is half open.")


@given(st.sampled_from(list(CATEGORIES)), st.integers(0, 2**32))
def test_every_object_stands_on_the_table_and_has_a_part_that_moves(category, seed):
    thing = generate(category, np.random.default_rng(seed))
    low, high = thing.bounds
    assert low[2] == pytest.approx(0, abs=1e-6) and 0.17 < (high - low).max() < 0.75
    assert len(thing.parts) - 1 == len(thing.joints) > 0
    assert (np.diff(thing.limits, axis=0) > 0).all()


def test_there_are_enough_categories_and_those_held_out_are_apart():
    assert set(categories_of("train")) == set(CATEGORIES) - set(HELD_OUT)
    assert len(CATEGORIES) >= 12 and len(HELD_OUT) >= 4


@given(st.sampled_from(["unseen_instances", "unseen_categories"]), st.integers(0, 1000))
def test_a_held_out_split_is_refused_to_training(split, index):
    with pytest.raises(InputError, match="held out"):
        draw_object(SETUP.config, {}, EpisodeKey(Stream.TRAIN, split, 0, index))


@settings(max_examples=15)
@given(st.floats(-0.045, 0.045), st.floats(-0.012, 0.012), st.floats(-0.012, 0.012))
def test_a_drawer_follows_the_part_of_a_stroke_that_lies_along_it(environment, out, y, z):
    _, point = at_a_drawer(environment)
    environment.step(attach(point))
    before = environment.world.robot.mechanism.joints
    after = environment.step(drag((-out, y, z))).observation
    change = environment.world.robot.mechanism.joints - before
    assert change[0] == pytest.approx(out, abs=0.004) and not change[1:].any()
    assert after["travel"] == pytest.approx(change[0] * OUT, abs=0.002)


@pytest.mark.parametrize(("part", "stroke"), [(0, 0.08 * OUT), (1, (0, 0.08, 0))])
def test_a_drag_that_is_resisted_ends_at_the_force_limit_and_has_moved_nothing(part, stroke):
    environment = SETUP.make_environment()
    forces = []
    at_a_drawer(environment)
    robot = environment.world.robot
    environment.step(on(environment.world, part))
    robot.on_step = lambda: forces.append(np.linalg.norm(robot.force("left")))
    after = environment.step(drag(stroke)).observation
    assert 20 < max(forces) < 22 and forces[-1] < 1
    assert np.linalg.norm(after["travel"]) < 0.001


def test_an_action_that_cannot_come_next_is_refused(environment):
    _, point = at_a_drawer(environment)
    for action in (drag(0.01 * OUT), attach((5, 0, 0)), attach(point, 0 * OUT)):
        with pytest.raises(RobotLearningError, match="Refused"):
            environment.step(action)
    environment.step(attach(point))
    for action in (attach(point), drag(OUT)):
        with pytest.raises(RobotLearningError, match="Refused"):
            environment.step(action)


@pytest.mark.parametrize(
    ("strokes", "novel"),
    [([], 0), ([0, 0], 0), ([0.038], 1), ([0.04, 0.04], 2), ([0.04, -0.04, 0.04, 0.04], 2)],
)
def test_only_new_states_count_and_stopping_early_is_standing_still(environment, strokes, novel):
    episode, point = at_a_drawer(environment)
    script = Script(attach(point), *(drag(length * OUT) for length in strokes))
    (played,) = play(SETUP, [episode], script, environment=environment)
    left = (
        environment.world.scene.thing.joints[0].upper - environment.world.robot.mechanism.joints[0]
    )
    scores = SETUP.task.metrics(played)
    assert scores["states_found"] == novel
    assert scores["novel_states"] == novel / max(len(strokes) + int(left / 0.08), 1)


def test_drags_are_labelled_by_their_arrow_and_a_position_by_its_drags(environment):
    episode, point = at_a_drawer(environment)
    strokes = 0.05 * OUT, (0, 0.05, 0), -0.03 * OUT
    fixed = on(environment.world, 0), drag(0.05 * OUT), Action("release")
    script = Script(*fixed, attach(point), *map(drag, strokes))
    (played,) = play(SETUP, [episode], script, environment=environment)
    samples = list(derive_samples(SETUP.config, played))
    kinds = {role: [int(s["kind"]) for r, s in samples if r == role] for role, _ in samples}
    assert kinds == {"direction": [1, 2, 1, 0], "position": [0, 1]}
    assert samples[-2][1]["gap"] == pytest.approx(0.05, abs=0.004)
    # An interrupted attachment has not yet shown that it is on something fixed.
    assert [role for role, _ in derive_samples(SETUP.config, played[:2])] == ["direction"]


@pytest.mark.parametrize(("left", "success"), [(1, 0), (0.2, 0), (0, 1), (-0.2, 0)])
def test_success_is_judged_at_the_end_so_overshooting_fails(left, success):
    setup = setup_for(*SQUARE)
    environment = setup.make_environment()
    environment.reset(key())
    world = environment.world
    needed = world.scene.reference - world.start
    joint = np.abs(needed).argmax()
    count = int(abs(1.2 * needed[joint]) / 0.08) + 1
    strokes = [drag((1 - left) * needed[joint] / count * OUT)] * count
    (played,) = play(setup, [key()], Script(attach(face_of(world, joint + 1)), *strokes))
    scores = setup.task.metrics(played)
    assert scores["error"] == pytest.approx(abs(left), abs=0.08)
    assert scores["success"] == scores["success_dresser"] == success
    assert scores["success_laptop"] is None


def test_sensor_noise_is_no_difference_but_a_moved_part_is():
    setup = setup_for(*SQUARE, "randomisation.episodes=all", "mode=explore")
    environment = setup.make_environment()
    episode, point = at_a_drawer(environment)
    still = Comparison(setup.config.view, environment.reset(episode).observation)
    for action in (attach(point), drag(0.03 * OUT), Action("release")):
        moved = Comparison(setup.config.view, environment.step(action).observation)
    assert still.difference < 0.02 * moved.difference and (moved.steps > 0).sum() > 100


def test_a_reused_object_begins_afresh():
    setup = setup_for("max_drags=4", "scene.reuse=3", "goal_share=0", policy="normal")
    keys = [replace(key(stream=Stream.TRAIN), index=index) for index in (3, 4)]
    first, second = (draw_object(setup.config, {}, each) for each in keys)
    assert np.array_equal(first.parts[0].vertices, second.parts[0].vertices)
    after_another = play(setup, keys)[1]
    alone = play(setup, keys[1:])[0]
    for one, other in zip(after_another, alone, strict=True):
        assert np.array_equal(one.next_observation["depth"], other.next_observation["depth"])
        assert np.array_equal(one.next_truth["to_reference"], other.next_truth["to_reference"])


@pytest.mark.parametrize("split", ["unseen_instances", "unseen_categories"])
def test_a_held_out_episode_is_neither_learned_from_nor_inherited(split):
    setup = setup_for("max_drags=1")
    keys = training_keys(2)
    first, held_out, second = play(setup, [keys[0], EpisodeKey(Stream.TEST, split, 0, 0), keys[1]])
    (alone,) = play(setup, keys[1:])
    assert np.array_equal(second[0].observation["depth"], alone[0].observation["depth"])
    setup.task.spec.check_learnable(first[0])
    with pytest.raises(SpecError, match=f"{split} is held out"):
        setup.task.spec.check_learnable(held_out[0])


def test_an_empty_view_is_named():
    setup = setup_for("scene.position=[2,2]", "mode=explore")
    assert "no object is in view" in setup.task.progress(*play(setup, [key()]))
    with pytest.raises(InputError, match="No goal can be set"):
        setup_for("scene.position=[2,2]").make_environment().reset(key("laptop"))


def test_a_camera_that_looks_elsewhere_is_named():
    with pytest.raises(InputError, match=r"does not see view\.middle"):
        setup_for("view.middle=[0,1.5,0]").make_environment().reset(key())
