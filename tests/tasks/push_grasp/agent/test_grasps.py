"""Grasps of things that are thin, nearly too wide, heavy or hollow, from camera to bin."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from push_grasp_play import BOX, CENTRE, arrangement, key, line, play, setup_for

from rl_core.config.rig_names import find_rig
from rl_core.contracts.data import Query
from rl_core.perception.maps import top_down_maps
from rl_tasks.push_grasp.agent import finger_fit as fit
from rl_tasks.push_grasp.agent.grasps import LEVER, GraspFinder
from rl_tasks.push_grasp.agent.views import make_planes
from rl_tasks.push_grasp.assets.things import FAMILIES, draw_thing
from rl_tasks.push_grasp.primitives import refusal

YELLOW = (0.9, 0.8, 0.1)
LYING = """<robot name="rod"><link name="only"><collision><origin rpy="0 1.5708 0"/><geometry>
<cylinder radius="{}" length="{}"/></geometry></collision></link></robot>"""


def alone(folder, urdf, height, *overrides, yaw=0.4, **options):
    # A mesh is read once for each path.
    name = f"{abs(hash(urdf))}.urdf"
    (folder / name).write_text(urdf)
    scene = arrangement(folder, line(0.03, -0.02, YELLOW, name, yaw, height / 2))
    return setup_for(scene, *overrides, policy="geometric", **options)


@pytest.mark.parametrize(
    ("urdf", "height"),
    [
        (BOX.format(0.055, 0.02, 0.003), 0.003),
        (LYING.format(0.004, 0.14), 0.008),
        (BOX.format(0.1, 0.073, 0.03), 0.03),
        (LYING.format(0.034, 0.11), 0.068),
    ],
    ids=["key", "pen", "wide box", "full can"],
)
def test_the_first_grasp_lifts_it(urdf, height, tmp_path):
    setup = alone(tmp_path, urdf, height)
    (episode,) = play(setup, [key()])
    assert len(episode) == 1 and episode[0].next_truth["complete"]


@pytest.mark.parametrize("index", range(3))
def test_a_key_is_seen_through_noise_and_a_stain_of_its_colour_is_not(index, tmp_path):
    setup = alone(tmp_path, BOX.format(0.055, 0.02, 0.003), 0.003, "randomisation.episodes=all")
    environment = setup.make_environment()
    environment.reset(key(index))
    (frame,) = environment.world.capture()
    color = frame.color.copy()
    color[40:60, 40:70] = 255 * np.array(YELLOW)
    maps = top_down_maps([replace(frame, color=color)], setup.config.perception)
    assert maps.area == pytest.approx(0.055 * 0.02, rel=0.3)


def test_a_rig_keeps_the_fingertips_above_its_clearance(tmp_path):
    setup = alone(tmp_path, BOX.format(0.055, 0.02, 0.006), 0.006, rig=find_rig("ur5e_robotiq"))
    (episode,) = play(setup, [key()])
    assert episode[-1].next_truth["complete"]
    assert min(step.executed.parameters["position"][2] for step in episode) > 0.002


def test_nothing_moves_while_something_stands_in_the_grippers_way(tmp_path):
    setup = alone(tmp_path, BOX.format(0.05, 0.05, 0.24), 0.24)
    (episode,) = play(setup, [key()])
    assert [step.executed.primitive for step in episode] == ["stop"]
    assert "higher than primitives.travel_height" in setup.task.progress(episode)


@settings(max_examples=12)
@given(st.floats(0.012, 0.07), st.floats(0, np.pi), st.floats(-0.05, 0.05))
def test_a_bar_is_met_in_its_middle_and_measured(width, yaw, x):
    config = setup_for().config
    places = (config.perception.grid.cell_centres() - CENTRE - (x, 0)) @ (1, 1j) * np.exp(-1j * yaw)
    mask = (np.abs(places.real) < width / 2) & (np.abs(places.imag) < 0.06)
    seen = {"mask": mask, "height": 0.03 * mask, "color": np.zeros((*mask.shape, 3), np.uint8)}
    finder = GraspFinder(config, make_planes(config, seen, mask & False))
    found = finder.find()
    square = (np.abs(np.sin(found.poses[:, 2] - yaw)) < 0.06) & (found.measures[:, LEVER] < 30)
    assert square.any()
    offsets = (found.poses[square, :2] - CENTRE - (x, 0)) @ (1, 1j) * np.exp(-1j * yaw)
    assert np.abs(offsets.real).max() < 0.004
    assert found.measures[square, fit.WIDTH] == pytest.approx(1000 * width + 2, abs=6)
    again = finder.measured(found.poses[square, :3])
    assert again.poses[:, 3] == pytest.approx(found.poses[square, 3], abs=0.002)


@pytest.mark.parametrize("family", FAMILIES)
def test_generated_things_are_solids_of_a_hands_size(family):
    for seed in range(3):
        shape = draw_thing(np.random.default_rng(seed), family)
        extents = np.ptp(np.vstack(shape.hulls), axis=0)
        assert shape.volume > 0 and extents.min() > 0.002 and extents.max() < 0.26
        assert np.ptp(shape.surface.vertices, axis=0) == pytest.approx(extents, abs=1e-6)


@pytest.mark.parametrize("index", range(3))
def test_a_pile_of_household_things_has_six_and_a_grasp(index):
    setup = setup_for(None, policy="geometric")
    environment = setup.make_environment()
    seen = environment.reset(key(index, "household")).observation
    assert len(environment.world.robot.pile.blocks) == 6
    (decision,) = setup.make_policy().act([Query(seen, {}, 0, False)])
    assert decision.action.primitive == "grasp" and not refusal(setup.config, decision.action)
