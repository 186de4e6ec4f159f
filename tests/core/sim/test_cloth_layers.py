"""Thin layers against each other, between the fingers, and on the tools."""

import numpy as np
import pytest

from rl_core.sim.cloth.crossings import count_crossings
from rl_core.sim.cloth.material import Material
from rl_core.sim.cloth.mesh import ClothMesh, edges_of, rectangle
from rl_core.sim.cloth.solver import PERIOD, Cloth
from rl_core.sim.cloth.tools import ROD_RADIUS

UP = np.array([0, 0, 1.0])
SPACING = 0.025


def sheets(sides, spacing=SPACING, **fabric):
    """Return separate squares as one cloth, and which square each vertex belongs to."""
    squares = [rectangle(side, side, spacing) for side in sides]
    sizes = [len(square.rest) for square in squares]
    firsts = np.cumsum([0, *sizes[:-1]])
    owner = np.repeat(np.arange(len(sides)), sizes)
    # Parts that are near each other at rest may come nearer than the thickness.
    rest = np.concatenate([square.rest for square in squares]) + 0.1 * owner[:, None] * UP
    triangles = np.concatenate([s.triangles + n for s, n in zip(squares, firsts, strict=True)])
    cells = np.concatenate([np.argwhere(np.ones(square.grid)) for square in squares])
    lattice = np.column_stack([owner, cells])
    mesh = ClothMesh(rest.astype(np.float32), triangles, sides[0] ** 2, lattice=lattice)
    return Cloth(mesh, Material(**fabric)), owner


def lay(cloth, owner, places):
    """Put each square, level, with its middle at its place."""
    cloth.put(cloth.mesh.rest * (1, 1, 0) + np.array(places)[owner])


def stack(count, spacing=SPACING, **fabric):
    """Return a pile whose squares are smaller toward the top, so that no vertices line up."""
    cloth, owner = sheets([0.3 - 0.033 * layer for layer in range(count)], spacing, **fabric)
    lay(cloth, owner, [(0.003 * n, 0.002 * n, 0.005 + 0.01 * n) for n in range(count)])
    cloth.settle(1)
    return cloth, owner


def move(cloth, start, end, seconds, direction=-UP):
    tips = np.linspace([start], [end], round(seconds / PERIOD))
    cloth.follow(tips, np.broadcast_to(direction, tips.shape))


def crossings(cloth):
    return count_crossings(cloth.vertices, cloth.mesh.triangles)


def test_overlapping_panels_that_face_the_same_way_lie_on_each_other():
    under, over = rectangle(0.3, 0.3, SPACING), rectangle(0.23, 0.23, SPACING)
    rest = np.concatenate([under.rest, over.rest + 0.008 * UP]).astype(np.float32)
    triangles = np.concatenate([under.triangles, over.triangles + len(under.rest)])
    cloth = Cloth(ClothMesh(rest, triangles, 0.09), Material(thickness=0.003))
    cloth.settle(1)
    heights = cloth.vertices[:, 2]
    assert heights[len(under.rest) :].min() > heights[: len(under.rest)].max() + 0.002


@pytest.mark.parametrize("spacing", [0.025, 0.0125])
@pytest.mark.parametrize("thickness", [0.001, 0.006])
def test_a_stack_is_as_high_as_its_layers_are_thick(spacing, thickness):
    cloth, owner = stack(4, spacing, thickness=thickness)
    heights = [np.median(cloth.vertices[owner == layer, 2]) for layer in range(4)]
    assert heights == pytest.approx((np.arange(4) + 0.5) * thickness, rel=0.1)
    assert cloth.is_calm and crossings(cloth) == 0


@pytest.mark.parametrize("thickness", [0.001, 0.003])
def test_a_fast_sheet_does_not_pass_through_one_that_rests(thickness):
    cloth, owner = sheets([0.3, 0.19], thickness=thickness, areal_density=2)
    lay(cloth, owner, [(0, 0, thickness / 2), (0.004, 0.007, 1.5)])
    heights = []
    for _ in range(100):
        cloth.settle(PERIOD)
        heights.append(cloth.vertices[owner == 1, 2].mean())
    assert -np.diff(heights).min() / PERIOD > 3  # m/s, or several thicknesses in a substep
    assert cloth.vertices[owner == 1, 2].min() > 1.3 * thickness
    assert crossings(cloth) == 0


def test_a_pile_of_the_thinnest_sheets_lands_in_order():
    cloth, owner = sheets([0.3 - 0.033 * n for n in range(5)], thickness=0.001, areal_density=2)
    lay(cloth, owner, [(0.003 * n, 0.002 * n, 1 + 0.002 * n) for n in range(5)])
    cloth.settle(2)
    heights = [np.median(cloth.vertices[owner == layer, 2]) for layer in range(5)]
    assert np.diff(heights) == pytest.approx(0.001, rel=0.2)
    assert crossings(cloth) == 0


def test_layers_that_were_made_to_cross_are_freed():
    cloth, owner = sheets([0.3, 0.15])
    lay(cloth, owner, [(0, 0, 0.0045), (0.004, 0.007, 0.0075)])
    vertices = cloth.vertices
    corner = np.flatnonzero(owner == 1)[0]
    is_near = np.linalg.norm(vertices - vertices[corner], axis=1) < 0.03
    vertices[is_near & (owner == 1), 2] = 0.0015  # the upper square's corner is now underneath
    cloth.put(vertices)
    assert crossings(cloth) > 4
    cloth.settle(2)
    assert crossings(cloth) == 0
    assert cloth.vertices[corner, 2] > cloth.material.thickness


@pytest.mark.parametrize(("x", "layers"), [(0, 3), (0.11, 2), (0.148, 1)])
def test_a_pinch_takes_every_layer_between_the_fingers_and_no_other(x, layers):
    cloth, owner = sheets([0.3, 0.24, 0.15])
    lay(cloth, owner, [(0, 0, 0.002), (0, 0, 0.006), (0, 0, 0.01)])
    cloth.settle(1)
    point = np.array([x, 0, 0.005])
    cloth.grip(0, point, 0.025)
    assert cloth.layers_held(0) == layers
    move(cloth, point, point + 0.5 * UP, 1)
    move(cloth, point + 0.5 * UP, point + 0.5 * UP, 0.5)
    is_lifted = [cloth.vertices[owner == layer, 2].max() > 0.45 for layer in range(3)]
    assert is_lifted == [layer < layers for layer in range(3)]


@pytest.mark.parametrize("seed", range(5))
def test_a_pinch_takes_a_single_layer_once(seed):
    cloth = Cloth(rectangle(0.3, 0.3, SPACING), Material())
    cloth.put(cloth.vertices * (0.8, 0.8, 1))
    for x, y in np.random.default_rng(seed).uniform(-0.1, 0.1, (20, 2)):
        cloth.grip(0, np.array([x, y, 0.005]), 0.025)
        assert cloth.layers_held(0) == 1


def test_a_pinch_leaves_a_layer_that_lies_well_below_the_fingertips():
    cloth, owner = sheets([0.3, 0.2])
    lay(cloth, owner, [(0, 0, 0.002), (0, 0, 0.02)])
    cloth.grip(0, 0.02 * UP, 0.025)
    assert cloth.layers_held(0) == 1


def test_cloth_rests_on_a_tool_and_falls_once_the_tool_is_gone():
    cloth = Cloth(rectangle(0.3, 0.1, SPACING), Material())
    cloth.put(cloth.mesh.rest + 0.24 * UP)
    tip = np.array([0, 0.09, 0.2])
    move(cloth, tip, tip, 4, direction=(0, 1, 0))
    vertices = cloth.vertices
    assert cloth.is_calm
    assert vertices[:, 2].min() > 0.03
    x, _, z = np.linspace(*vertices[edges_of(cloth.mesh.triangles).T], 11).T
    assert np.hypot(x, z - 0.2).min() == pytest.approx(ROD_RADIUS, 0.05)
    cloth.settle(2)
    assert cloth.vertices[:, 2].max() < 0.06


def test_a_tool_does_not_slip_between_the_particles_of_the_coarsest_cloth():
    cloth = Cloth(rectangle(0.28, 0.28, 0.04), Material())
    cloth.put(cloth.mesh.rest + 0.31 * UP)
    move(cloth, 0.3 * UP, 0.3 * UP, 1.5, direction=UP)  # under the middle of a cell
    assert cloth.vertices[:, 2].max() > 0.27


def test_a_moving_tool_wakes_and_pushes_the_cloth_that_it_meets():
    cloth = Cloth(rectangle(0.2, 0.2, SPACING), Material())
    cloth.settle(1)
    before = cloth.vertices
    move(cloth, (-0.2, 0, 0.05), (0.2, 0, 0.05), 1)
    assert cloth.is_calm and (cloth.vertices == before).all()
    move(cloth, (-0.2, 0, -0.015), (0, 0, -0.015), 1)
    assert not cloth.is_calm
    assert cloth.vertices[:, 0].mean() > 0.03
