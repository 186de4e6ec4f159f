"""A flat cloth scores 1, nothing scores more, and every policy leaves it alone."""

import json
from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from cloth_play import CONFIG, GRID, SQUARE, seeing
from setups import shipped_setup

from rl_bringup.cli import main
from rl_core.contracts.data import Action, Decision, EpisodeKey, Query, Stream
from rl_core.control.moves import parked
from rl_core.sim.cloth.garments import load_garment
from rl_core.sim.cloth.mesh import rectangle
from rl_core.sim.cloth.sewing import Corner, sew
from rl_core.sim.cloth.solver import Cloth, Material
from rl_tasks.cloth.agent.flatness import estimate_coverage
from rl_tasks.cloth.agent.round_policy import left_as_flat
from rl_tasks.cloth.assets.patterns import dress, shirt
from rl_tasks.cloth.real_world import SPREAD, RealClothWorld
from rl_tasks.cloth.sim.saved_starts import from_arrays, to_arrays
from rl_tasks.cloth.sim.scenes import StartState
from rl_tasks.cloth.sim.world import ClothWorld
from rl_tasks.cloth.task import ClothTask
from rl_tasks.cloth.variants import VARIANTS

KEY = EpisodeKey(Stream.VALIDATION, "large_rect", 0, 0)
RNG = np.random.default_rng


def spread(mesh):
    """A world whose cloth has settled from its rest shape, by way of a saved start."""
    cloth = Cloth(mesh, Material())
    cloth.settle(1.0)
    colors = np.array([(200.0, 40, 40), (120, 120, 120)])
    start = from_arrays(to_arrays(StartState(mesh, Material(), cloth.vertices, *colors)))
    world = ClothWorld(CONFIG, lambda key: start)
    world.reset(KEY)
    return world


def coverage(world):
    return float(world.outcome().truth["coverage"])


def decide(policy, observation, explore):
    return policy.act([Query(observation, {}, 0, explore=explore)])[0]


def seen_in(world):
    return ClothTask(CONFIG).make_perceiver().observe(world.capture(), world.outcome().feedback)


@pytest.mark.parametrize("pattern", [shirt, dress])
def test_a_flat_garment_scores_one_whatever_area_its_saved_start_states(pattern):
    mesh = pattern(RNG(0), 0.02)
    assert coverage(spread(mesh)) == pytest.approx(1, abs=0.02)
    assert coverage(spread(replace(mesh, flat_area=0.5))) == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("name", ["tshirt_0", "shirt_0", "apron_0"])
@pytest.mark.learning
def test_a_flat_garment_that_others_made_scores_one(shared_data, name):
    world = spread(load_garment(shared_data / "garments" / f"{name}.obj", 0.02, 0.7))
    assert coverage(world) == pytest.approx(1, abs=0.02)


def test_a_garment_that_falls_open_scores_one_only_if_it_has_no_fold():
    corners = [(0, 0, True), (0.4, 0, False), (0.4, 0.3, False), (0, 0.3, False)]
    book = sew([Corner(*corner) for corner in corners], 0.02)
    world = spread(book)
    x, y, z = book.rest.T
    y = np.sign(z) * (y - y.min() + 0.01)
    world.cloth.put(np.column_stack([x, y, np.full_like(x, 0.0015)]))
    assert 0.98 < coverage(world) <= 1.02
    back = (y - 0.05).clip(0, 0.1)  # a pleat, after which it still covers more than when shut
    world.cloth.put(np.column_stack([x, y - 2 * back, 0.0015 + 0.06 * back]))
    assert coverage(world) < 0.95


def test_a_real_cloth_that_outgrows_its_flat_area_is_measured_again():
    small = seeing(0.8 * SQUARE)
    large = seeing(SQUARE)
    measured = {"flat_area": float(small["area"])}
    chores = []
    robot = SimpleNamespace(
        pose=parked(CONFIG.rig).get,
        holding=lambda arm: False,
        joints=lambda: np.zeros(CONFIG.rig.joints_shape),
    )
    workcell = SimpleNamespace(
        robot=robot,
        park=lambda: None,
        recall=measured.get,
        remember=measured.__setitem__,
        ask=lambda chore, text: chores.append(chore),
        look=lambda feedback: large,
    )
    world = RealClothWorld(CONFIG, workcell)
    world.reset(KEY, unaided=False)
    assert world.judge(large).truth["coverage"] == 1
    assert world.judge(small).truth["coverage"] == pytest.approx(0.64, abs=0.02)
    assert SPREAD not in chores
    world.reset(KEY, unaided=False)
    assert SPREAD in chores
    assert measured["flat_area"] == pytest.approx(large["area"], abs=1e-4)


@pytest.mark.parametrize(("factor", "status"), [(0.97, 0), (0.79, 2), (10_000, 2)])
def test_perceive_refuses_a_flat_area_that_cannot_be(tmp_path, capsys, factor, status):
    (frame,) = spread(rectangle(0.5, 0.3, 0.02)).capture()
    cv2.imwrite(str(tmp_path / "color.png"), frame.color[..., ::-1])
    np.save(tmp_path / "depth.npy", frame.depth)
    np.savetxt(tmp_path / "intrinsics.txt", frame.intrinsics)
    (tmp_path / "pose.txt").write_text("1 0 0 0\n0 -1 0 0.08\n0 0 -1 2\n")
    files = [f"--{path.stem}={path}" for path in tmp_path.iterdir()]
    arguments = ["perceive", "--json", "--depth-scale=1", *files]
    assert main(arguments) == 0
    flat_area = factor * json.loads(capsys.readouterr().out)["area"]
    assert main([*arguments, f"--flat-area={flat_area}"]) == status
    printed = capsys.readouterr()
    assert "--flat-area" in printed.err if status else json.loads(printed.out)["coverage"] == 1


def folded(share):
    """A world with a sheet of which `share` lies folded over the rest."""
    sheet = rectangle(0.6, 0.45, 0.025)
    world = spread(sheet)
    x, y, _ = sheet.rest.T
    beyond = x - 0.6 * (0.5 - share)
    thickness = world.cloth.material.thickness
    z = thickness / 2 + (beyond > 0) * (thickness + 0.01 * np.exp(-np.abs(beyond) / 0.04))
    world.cloth.put(np.column_stack([x - 2 * beyond.clip(0), y, z]))
    world.cloth.settle(1.0)
    return world


@pytest.fixture(scope="module")
def sights():
    """What is seen of flat cloths, and of a sheet that is folded in half."""
    meshes = rectangle(0.75, 0.45, 0.025), shirt(RNG(0), 0.025), dress(RNG(0), 0.025)
    return [seen_in(spread(mesh)) for mesh in meshes], seen_in(folded(0.5))


@pytest.mark.parametrize("name", [*VARIANTS, "random"])
def test_every_policy_leaves_flat_cloth_alone_but_not_folded_cloth(sights, name):
    policy = shipped_setup("cloth", policy=name).make_policy()
    flat, halved = sights
    for explore in (False, True):
        left = [decide(policy, seen, explore) for seen in flat]
        assert [each.action.primitive for each in left] == ["place"] * 3
        assert min(each.extras["coverage"] for each in left) >= 0.96
        grasp = decide(policy, halved, explore)
        assert grasp.action.primitive != "place" and grasp.extras["coverage"] < 0.96


@pytest.mark.parametrize("share", [0.1, 0.25, 0.4])
def test_the_estimate_is_near_the_true_coverage(share):
    world = folded(share)
    assert estimate_coverage(seen_in(world), GRID.cell) == pytest.approx(coverage(world), abs=0.05)


@pytest.mark.parametrize("cell", [0.002, 0.005, 0.01, 0.02])
def test_the_estimate_depends_neither_on_the_cell_nor_on_clutter(cell):
    x, y = (np.indices((round(1 / cell),) * 2) + 0.5) * cell
    sheet = (np.maximum(x, y) < 0.7) & (np.minimum(x, y) > 0.2)
    clutter = (x > 0.9) & (y > 0.8)
    flat = {"mask": sheet | clutter, "height": 0.003 * sheet + 0.1 * clutter}
    assert estimate_coverage(flat, cell) > 0.98
    inside = (x + y - 0.8) / np.sqrt(2)  # from a crease that turns over 0.08 m² of 0.25
    flap = (np.maximum(x, y) < 0.6) * (0.003 + 0.01 * np.exp(-np.abs(inside) / 0.02))
    mask = sheet & (inside > 0)
    turned = {"mask": mask, "height": mask * (0.003 + flap)}
    assert estimate_coverage(turned, cell) == pytest.approx(0.68, abs=0.05)


@pytest.mark.parametrize("cell", [0.0001, 0.01])
def test_a_speck_or_a_full_map_has_an_estimate_and_a_bare_table_has_none(cell):
    mask = np.zeros((128, 128), bool)
    seen = {"mask": mask, "height": np.zeros(mask.shape, np.float32)}
    assert estimate_coverage(seen, cell) is None
    for part in (np.s_[0, 0], np.s_[0], np.s_[:]):
        mask[part] = True
        assert 0 <= estimate_coverage(seen, cell) <= 1


@pytest.mark.parametrize(
    ("extras", "is_flat"),
    [
        (["coverage", "seen_flat"], True),
        (["coverage"], False),  # no valid grasp
        (["seen_flat"], True),  # this and the next are in the replay of earlier releases
        (["grasp_candidates", "grasp_values"], True),
    ],
)
def test_a_stored_place_tells_whether_the_cloth_was_taken_for_flat(extras, is_flat):
    decision = Decision(Action("place"), extras=dict.fromkeys(extras, np.array(1)))
    assert left_as_flat(SimpleNamespace(decision=decision, executed=decision.action)) == is_flat
