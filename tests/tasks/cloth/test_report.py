"""The rows and pictures of a cloth episode's report."""

from dataclasses import replace

import numpy as np
import pytest

from rl_core.contracts.data import Action, Chooser, Decision, EpisodeKey, Stream, Transition
from rl_core.runs.reporting.map_picture import SIDE
from rl_tasks.cloth.primitives import aim, move_with
from rl_tasks.cloth.report import report_rows

KEY = EpisodeKey(Stream.TEST, "large_rect", 0, 0)
CLOTH = (200, 30, 30)
LOWEST = (68, 1, 84)
HIGHEST = (253, 231, 37)
LIFT = Action("lift", {"left": np.array([-0.2, 0.3, 0.02]), "right": np.array([0.2, 0.3, 0.02])})
PLACE = Action("place")


@pytest.fixture
def episode_of(config):
    """Builds an episode whose cloth lies at y > 0 and gains 10% coverage with every step."""
    x, y = np.moveaxis(config.perception.grid.cell_centres(), -1, 0)
    mask = (np.abs(x) < 0.2) & (y > 0) & (y < 0.4)

    def observe(holding):
        return {
            "color": (mask[..., None] * CLOTH).astype(np.uint8),
            "mask": mask,
            "area": np.array(0.16),
            "holding": np.array(holding),
            "grippers": np.array([[-0.3, -0.3, 0.12], [0.3, -0.3, 0.12]]),
        }

    def build(*steps, grips=(True, True)):
        episode = []
        before = observe((False, False))
        for index, step in enumerate(steps):
            decision = step if isinstance(step, Decision) else Decision(step)
            action = decision.action
            after = observe((False, False) if action is PLACE else grips)
            truth, next_truth = ({"coverage": np.array(0.1 * (index + n))} for n in (1, 2))
            facts = before, truth, decision, action, after, next_truth, False, False
            episode.append(Transition("run", KEY, index, action.primitive, *facts))
            before = after
        return episode

    return build


def color_at(panel, x, y):
    return panel.image[int((0.72 - y) / 1.28 * SIDE), int((x + 0.64) / 1.28 * SIDE)].astype(int)


def captions(row):
    return [panel.caption for panel in row.panels]


def test_each_round_is_a_row_even_without_extras(config, episode_of):
    blow = Decision(aim(config, 0.05, np.radians(-20)), Chooser.EXPLORATION)
    episode = episode_of(LIFT, blow, PLACE, LIFT, Action("fling"), PLACE, PLACE)
    rows = report_rows(episode, config)
    assert [row.title for row in rows] == [
        "Round 1: coverage 10% → 40%",
        "Round 2: coverage 40% → 70%",
        "Round 3: coverage 70% → 80% (nothing grasped)",
    ]
    assert captions(rows[0]) == [
        "Camera: 10%",
        "Grasp: 0.40 m apart",
        "Blow 1 (exploration): 20% → 30%; x +5 cm, yaw -20°",
        "Result: 40%",
    ]
    assert captions(rows[1])[2] == "Fling: 50% → 60%"
    images = [panel.image for row in rows for panel in row.panels]
    assert {(image.shape, image.dtype.name) for image in images} == {((SIDE, SIDE, 3), "uint8")}


def test_maps_show_y_up_and_the_grasp_where_it_was(config, episode_of):
    episode = episode_of(LIFT, PLACE)
    camera, grasp, _ = report_rows(episode, config)[0].panels
    assert color_at(camera, 0, 0.35) == pytest.approx(CLOTH)
    assert color_at(camera, 0, -0.2) == pytest.approx((0, 0, 0))
    assert color_at(grasp, -0.2, 0.31) == pytest.approx((255, 150, 40), abs=5)
    assert color_at(grasp, 0.2, 0.31) == pytest.approx((60, 200, 255), abs=5)
    assert set(np.unique(episode[0].observation["color"])) == {0, 30, 200}


def test_the_value_map_shows_the_best_line_through_each_cell(config, episode_of):
    lines = np.array([[(-0.2, 0.1), (0.2, 0.1)], [(0.0, 0.0), (0.0, 0.4)]])
    extras = {"grasp_candidates": lines, "grasp_values": np.array([0.25, 0.75])}
    panel = report_rows(episode_of(Decision(LIFT, extras=extras), PLACE), config)[0].panels[2]
    assert panel.caption == "Grasp values: 0.25 to 0.75 over 2 lines"
    assert color_at(panel, 0.1, 0.1) == pytest.approx(LOWEST, abs=3)
    assert color_at(panel, 0.0, 0.1) == pytest.approx(HIGHEST, abs=3)
    assert np.ptp(color_at(panel, 0.1, 0.2)) == 0, "cloth that no line crosses is grey"


def test_blow_rays_point_along_their_yaw_in_the_colour_of_their_score(config, episode_of):
    extras = {
        "blow_candidates": np.array([(0, 0.5), (0, -0.5)]),
        "blow_values": np.array([0.9, 0.1]),
    }
    episode = episode_of(LIFT, Decision(aim(config, 0, 0), extras=extras), PLACE)
    panel = report_rows(episode, config)[0].panels[2]
    assert panel.caption.endswith("scores 0.10 to 0.90")
    x, y = 0.9 * np.sin(0.5), -0.45 + 0.9 * np.cos(0.5)
    assert color_at(panel, -x, y) == pytest.approx(HIGHEST, abs=3)
    assert color_at(panel, x, y) == pytest.approx(LOWEST, abs=3)
    assert color_at(panel, 0, -0.1).min() > 100, "the chosen ray is white"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("count", [0, 1, 3])
def test_no_candidates_or_equal_scores_can_be_drawn(config, episode_of, count):
    extras = {"grasp_candidates": np.zeros((count, 2, 2)), "grasp_values": np.zeros(count)}
    row = report_rows(episode_of(Decision(LIFT, extras=extras), PLACE), config)[0]
    assert len(row.panels) == (4 if count else 3)


def test_a_move_is_drawn_from_its_pick_among_the_scored_ones(config, episode_of):
    moves = np.array([[(0.1, 0.3), (0.4, 0.3)], [(-0.1, 0.3), (-0.4, 0.3)], [(0, 0.1), (0, -0.2)]])
    extras = {"grasp_candidates": moves, "grasp_values": np.array([0.2, 0.1, 0.3])}
    decision = Decision(move_with(1, np.pad(moves[0], ((0, 0), (0, 1)))), extras=extras)
    row = report_rows(episode_of(decision, PLACE, grips=(False, True)), config)[0]
    assert captions(row)[1:3] == [
        "Pick and place: 0.30 m, right arm",
        "Move values: 0.10 to 0.30 over 3 moves",
    ]
    assert color_at(row.panels[1], 0.1, 0.31) == pytest.approx((60, 200, 255), abs=5)
    assert color_at(row.panels[2], -0.4, 0.3) == pytest.approx(LOWEST, abs=3)
    assert color_at(row.panels[2], 0, -0.2) == pytest.approx(HIGHEST, abs=3)
    row = report_rows(episode_of(decision, PLACE, grips=(False, False)), config)[0]
    assert captions(row)[1].endswith("right arm; missed")


def test_a_miss_names_the_gripper(config, episode_of):
    row = report_rows(episode_of(LIFT, PLACE, grips=(True, False)), config)[0]
    assert captions(row)[1] == "Grasp: 0.40 m apart; right missed"


def test_an_episode_may_be_cut_anywhere(config, episode_of):
    episode = episode_of(LIFT, aim(config, 0, 0), PLACE, LIFT, PLACE)
    for start in range(5):
        for end in range(start, 6):
            rows = report_rows(episode[start:end], config)
            assert len(rows) == len({index > 2 for index in range(start, end)})
            assert not any("nothing grasped" in row.title for row in rows)
            if rows:
                assert rows[-1].title.endswith("(interrupted)") == (end not in (3, 5))


def test_without_simulator_truth_the_perceived_area_is_shown(config, episode_of):
    episode = [replace(step, truth={}, next_truth={}) for step in episode_of(LIFT, PLACE)]
    assert report_rows(episode, config)[0].title == "Round 1: area 0.16 m² → 0.16 m²"
