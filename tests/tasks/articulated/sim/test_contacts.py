"""Where a cup seals, how parts yield and stop each other, and which joints get a goal."""

from dataclasses import replace

import numpy as np
import pytest
from articulated_play import OUT, SQUARE, attach, drag, key, mechanism_of, play, setup_for
from hypothesis import given, settings
from hypothesis import strategies as st
from urdf_samples import box, joint, link, write_urdf

from rl_core.contracts.data import EpisodeKey, Stream
from rl_core.contracts.errors import InputError
from rl_core.contracts.protocols import SceneFiles
from rl_tasks.articulated.assets.object_builder import ObjectBuilder, X, Z, around
from rl_tasks.articulated.sim.scenes import draw_object, draw_scene

CONFIG = setup_for().config


def cupboard():
    """A door, part 1, with a rod, a label and a lever, 2. Behind it is a rack, 3."""
    build = ObjectBuilder(np.random.default_rng(0))
    build.shell((0, 0.3), (-0.2, 0.2), (0, 0.4), "front")
    build.hinge((-0.02, -0.2, 0), Z, 1.6)
    build.block((-0.02, 0), (-0.2, 0.2), (0, 0.4))
    build.block((-0.035, -0.025), around(0.15, 0.01), (0.1, 0.3))
    build.block((-0.021, -0.02), (-0.1, 0), (0.3, 0.35))
    with build.carried():
        build.hinge((0, 0.1, 0.05), X, 1.0)
        build.block((-0.03, -0.02), (0.05, 0.1), (0.04, 0.06))
    build.slide(-X, 0.2)
    build.block((0.05, 0.25), (-0.15, 0.15), around(0.2, 0.02))
    return build.finished("cupboard")


@pytest.mark.parametrize(
    ("place", "part"),
    [
        ((-0.02, 0, 0.2), 1),  # the door's face
        ((-0.025, 0, 0.2), 1),  # where a camera may have seen that
        ((-0.021, 0, 0.32), 1),  # over the edge of a thin label
        ((-0.035, 0.15, 0.2), None),  # the rod
        ((-0.02, 0.14, 0.2), None),  # half under it
        ((-0.02, 0, 0.396), None),  # the door's edge
        ((-0.1, 0, 0.2), None),  # the air
    ],
)
def test_a_cup_seals_only_where_all_of_its_lip_lies_on_one_surface(place, part):
    tip = np.array(place)
    assert mechanism_of(cupboard()).sealed_part(tip, tip + OUT, 0.012, 0.015) == part


def test_a_smaller_cup_holds_a_rod():
    tip = np.array([-0.035, 0.15, 0.2])
    assert mechanism_of(cupboard()).sealed_part(tip, tip + OUT, 0.012, 0.008) == 1


def test_a_rack_stops_at_a_shut_door_and_a_door_at_a_rack_that_is_out():
    mechanism = mechanism_of(cupboard())
    front = np.array([0.05, 0, 0.2])
    mechanism.pull(3, front, front + OUT, 1000)
    assert mechanism.joints == pytest.approx([0, 0, 0.052], abs=0.004)
    mechanism.put([1.6, 0, 0.2])
    rim = np.array([-0.02, 0.2, 0.2])
    mechanism.pull(1, rim, rim, 1000)
    assert mechanism.joints == pytest.approx([np.arctan2(0.15, 0.05), 0, 0.2], abs=0.15)


@given(st.floats(0.1, 1.5))
def test_a_door_follows_within_its_friction_and_what_it_carries_stays_put(angle):
    mechanism = mechanism_of(cupboard())
    rim = np.array([-0.02, 0.2, 0.2])
    tip = mechanism.locate(1, rim, np.array([angle, 0, 0]))
    mechanism.pull(1, rim, tip, 1000)
    assert np.linalg.norm(mechanism.locate(1, rim) - tip) == pytest.approx(0.0015, abs=1e-4)
    assert not mechanism.joints[1:].any()
    assert mechanism.anchor(1, mechanism.locate(1, rim)) == pytest.approx(rim)


@settings(max_examples=20)
@given(st.integers(0, 10**6))
def test_no_scene_has_parts_in_each_other_on_the_way_to_its_goal(index):
    episode = EpisodeKey(Stream.VALIDATION, "varied", 0, index)
    scene = draw_scene(CONFIG, draw_object(CONFIG, {}, episode), episode)
    assert not scene.collisions.collide(scene.reference)
    for start in scene.starts:
        (number,) = np.flatnonzero(start != scene.reference)
        lower, upper = scene.collisions.free_range(scene.reference, number)
        assert lower <= start[number] <= upper


def sliders(folder, *parts):
    """A block with parts, each (size, place), that slide out of its front by 0.15 m."""
    elements = [link("body", box("0.2 0.4 0.3"))]
    for number, (size, at) in enumerate(parts):
        limit = '<limit lower="0" upper="0.15"/>'
        elements += [
            link(number, box(size)),
            joint("body", number, "prismatic", limit, at, "0 0 0", "-1 0 0"),
        ]
    return SceneFiles(write_urdf(folder / "sliders.urdf", *elements))


PANEL = "0.02 0.15 0.2", "-0.11 0.1 0"
SPECK = "0.004 0.004 0.004", "-0.11 -0.1 0.1"
BAR = "0.01 0.18 0.01", "-0.11 -0.1 0"


def test_goals_avoid_what_cannot_be_seen_or_held_and_the_metrics_count_that(tmp_path):
    setup = setup_for(*SQUARE, "scene.size=null", "max_drags=1")
    setup = replace(setup, files=sliders(tmp_path, PANEL, SPECK, BAR))
    environment = setup.make_environment()
    for instance in range(3):
        (episode,) = play(setup, [key(instance=instance)], environment=environment)
        world = environment.world
        assert np.flatnonzero(world.start != world.scene.reference).tolist() == [0]
        scores = setup.task.metrics(episode)
        counts = [scores[f"joints{each}"] for each in ("", "_unseen", "_unholdable", "_blocked")]
        assert counts == [3, 1, 1, 0]


def test_a_bar_gets_a_goal_only_on_request_and_a_cup_on_it_moves_nothing(tmp_path):
    files = sliders(tmp_path, BAR)
    with pytest.raises(InputError, match="No goal can be set on sliders"):
        replace(setup_for("scene.size=null"), files=files).make_environment().reset(key())
    setup = setup_for(*SQUARE, "scene.size=null", "scene.goals=visible")
    environment = replace(setup, files=files).make_environment()
    environment.reset(key())
    vertices = environment.world.surfaces()[1].vertices
    environment.step(attach(vertices.mean(axis=0) + 0.005 * OUT))
    for way in (1, -1):
        assert environment.step(drag(0.05 * way * OUT)).outcome.truth["error"] == 1
