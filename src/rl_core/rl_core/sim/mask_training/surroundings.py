"""Paints all that is not cloth: the table, its marks and edges, mats, clutter and arms."""

import numpy as np

from rl_core.contracts.data import Array
from rl_core.sim.mask_training.canvas import (
    Canvas,
    Rng,
    Shape,
    any_angle,
    any_color,
    as_planes,
    box,
    chance,
    depth_inside,
    field,
    log_uniform,
    ramp,
    stroke,
)
from rl_core.sim.rendering.randomisation import draw_color

_WOOD = ((0.04, 0.13), (0.2, 0.7), (0.3, 0.95))  # spans of hue, saturation and value
_RUBBER = ((0.0, 1.0), (0.0, 0.3), (0.03, 0.25))
_METAL = ((0.0, 1.0), (0.0, 0.1), (0.4, 1.0))


def table_color(rng: Rng) -> Array:
    """Return RGB, (3,)."""
    if chance(rng, 0.03):  # too dark for the exposure
        return np.zeros(3)
    return draw_color(_WOOD, rng) if chance(rng, 0.15) else any_color(rng)


def surface(rng: Rng, shape: Shape, color: Array, pixel: float) -> Array:
    """Return a hard surface of a `color`, plain or with grain, mottle or lines; (3, H, W)."""
    shade = np.ones(shape, np.float32)
    if chance(rng, 0.35):
        grain = field(rng, shape, log_uniform(rng, 0.005, 0.05) / pixel, rng.uniform(5, 40))
        shade += log_uniform(rng, 0.02, 0.18) * grain
    if chance(rng, 0.45):
        mottle = field(rng, shape, log_uniform(rng, 0.005, 0.3) / pixel)
        shade += log_uniform(rng, 0.01, 0.1) * mottle
    if chance(rng, 0.12):  # the joints of planks, a cutting mat's grid or a breadboard's holes
        degrees = any_angle(rng)
        period = log_uniform(rng, 0.025, 0.4) / pixel
        along, across = (ramp(shape, degrees + t, np.zeros(2)) % period < 1.2 for t in (0, 90))
        shade[(along, along | across, along & across)[rng.integers(3)]] *= rng.uniform(0.4, 1.5)
    by_channel = as_planes(rng.uniform(0.8, 1.2, 3))
    return np.asarray(as_planes(color) * (1 + (shade - 1) * by_channel))


def add_mat(canvas: Canvas, rng: Rng, sides: Array, centre: Array) -> Array:
    """Lay a mat with `sides` of (2,) pixels, and return its colour, (3,)."""
    color = draw_color(_RUBBER, rng) if chance(rng, 0.65) else any_color(rng)
    where = box(canvas.shape, centre, sides, rng.normal(0, 4))
    thickness = log_uniform(rng, 0.001, 0.02)
    canvas.paint(where, surface(rng, canvas.shape, color, canvas.pixel), thickness)
    return color


def add_marks(canvas: Canvas, rng: Rng, table: Array) -> None:
    """Add what hardly stands above the table: stains, tape, markers and a cover's creases."""
    shape = canvas.shape
    pixel = canvas.pixel
    if chance(rng, 0.25):
        specks = field(rng, shape, log_uniform(rng, 0.008, 0.04) / pixel, rng.uniform(1.1, 4))
        canvas.paint(specks > rng.uniform(1.9, 2.7), table * rng.uniform(0.6, 1.2, 3))
    if chance(rng, 0.15):  # the border of a workspace
        inside = box(shape, canvas.size / 2, canvas.size * rng.uniform(0.5, 1, 2), rng.normal(0, 3))
        width = log_uniform(rng, 0.006, 0.04) / pixel
        canvas.paint(inside & (depth_inside(inside) < width), any_color(rng))
    for _ in range(rng.choice([0, 0, 0, 1, 2, 4])):
        sides = np.array([log_uniform(rng, 0.02, 0.5), log_uniform(rng, 0.005, 0.04)]) / pixel
        canvas.paint(box(shape, rng.random(2) * canvas.size, sides, any_angle(rng)), any_color(rng))
    if chance(rng, 0.1):
        code = as_planes(np.full(3, 210)) * (field(rng, shape, 0.012 / pixel) > 0) + 20
        sides = np.full(2, rng.uniform(0.03, 0.12) / pixel)
        for _ in range(rng.integers(1, 5)):
            canvas.paint(box(shape, canvas.rim_point(rng, 0.15), sides, any_angle(rng)), code)
    if chance(rng, 0.12):
        waves = field(rng, shape, rng.uniform(0.04, 0.15) / pixel, rng.uniform(4, 12))
        reach = field(rng, shape, 0.3 / pixel).clip(0, 1)
        canvas.height += log_uniform(rng, 0.002, 0.012) * np.exp(-16 * waves * waves) * reach


def add_edges(canvas: Canvas, rng: Rng, spare: Array) -> None:
    """End the table up to `spare` pixels, (2,), inside the picture: at floor, a wall or a bench."""
    turn = rng.normal(0, 4)
    share = rng.choice([0.3, 0.6, 1])
    floor = surface(rng, canvas.shape, table_color(rng), canvas.pixel)
    drop = rng.uniform(0.5, 1) if chance(rng, 0.7) else log_uniform(rng, 0.02, 0.5)
    for side in range(4):
        if not chance(rng, share):
            continue
        reach = canvas.size[side % 2] / 2 - spare[side % 2] * rng.uniform(0.1, 1)
        beyond = (ramp(canvas.shape, 90 * side + turn, canvas.size / 2) - reach) * canvas.pixel
        kind = rng.choice(4, p=(0.55, 0.15, 0.15, 0.15))
        heights = (
            -drop,
            np.minimum(beyond * rng.uniform(1, 6), 0.5),  # a wall
            rng.normal(0, 0.008),  # another table
            log_uniform(rng, 0.01, 0.2),  # a rail
        )
        canvas.paint(beyond > 0, any_color(rng) if kind else floor, heights[kind])
        if chance(rng, 0.3):  # the table's own trim
            canvas.paint((beyond > -rng.uniform(0.005, 0.04)) & (beyond <= 0), any_color(rng))


def add_clutter(canvas: Canvas, rng: Rng) -> None:
    """Put a box, a can, a cable or a sheet of paper near the rim, and never on the cloth."""
    shape = canvas.shape
    pixel = canvas.pixel
    centre = canvas.rim_point(rng, 0.12 * canvas.size.max() * pixel)
    height: Array | float = log_uniform(rng, 0.01, 0.3)
    kind = rng.choice(4, p=(0.45, 0.25, 0.2, 0.1))
    if kind == 0:
        sides = np.array([log_uniform(rng, 0.03, 0.35), log_uniform(rng, 0.03, 0.2)])
        where = box(shape, centre, sides / pixel, any_angle(rng))
    elif kind == 1:
        ends = centre + rng.normal(0, log_uniform(rng, 0.002, 0.06), (2, 2)) / pixel
        where = stroke(shape, ends, log_uniform(rng, 0.03, 0.18) / pixel)
        height = height + np.sqrt(depth_inside(where) * pixel) * rng.uniform(0, 0.2)
    elif kind == 2:
        headings = rng.uniform(0, 2 * np.pi) + rng.normal(0, 0.35, 16).cumsum()
        path = np.stack([np.cos(headings), np.sin(headings)], axis=1).cumsum(axis=0)
        height = log_uniform(rng, 0.004, 0.025)
        where = stroke(shape, centre + (path - path[8]) * 0.03 / pixel, height / pixel)
    else:
        sides = rng.uniform(0.08, 0.25, 2) / pixel
        where = box(shape, canvas.rim_point(rng, 0.03), sides, any_angle(rng))
        height = 0.0003
    color = as_planes(any_color(rng))
    if chance(rng, 0.4):
        details = field(rng, shape, log_uniform(rng, 0.01, 0.08) / pixel) > 0.5
        color = np.where(details, as_planes(any_color(rng)), color)
    canvas.paint(where & ~canvas.cloth, color, canvas.height + height)


def add_arm(canvas: Canvas, rng: Rng) -> None:
    """Reach in from the rim with round links and a gripper, some of the way to the middle."""
    pixel = canvas.pixel
    joint = canvas.rim_point(rng, 0.02)
    tip = joint + (canvas.size * rng.uniform(0.25, 0.75, 2) - joint) * log_uniform(rng, 0.1, 1)
    bend = rng.normal(0, 0.07, (2, 2)) / pixel
    joints = np.linspace(joint, tip, 4) + np.vstack([np.zeros(2), bend, np.zeros(2)])
    body = draw_color(_METAL, rng) if chance(rng, 0.7) else any_color(rng)
    trim = any_color(rng)
    width = rng.uniform(0.06, 0.16)
    height = log_uniform(rng, 0.06, 0.5)
    parts = []
    for link in range(3):
        parts.append((joints[link : link + 2], width, height, body))
        cap = joints[link] + rng.normal(0, 0.02, (2, 2)) / pixel
        parts.append((cap, width * rng.uniform(0.8, 1.3), height + 0.02, trim))
        width *= rng.uniform(0.65, 1)
        height = min(height * rng.uniform(0.65, 1.3), 0.55)
    for _ in range(2):
        finger = np.array([tip, tip + rng.normal(0, 0.05, 2) / pixel])
        parts.append((finger, 0.02, 0.6 * height, draw_color(_RUBBER, rng)))
    for ends, diameter, level, color in parts:
        where = stroke(canvas.shape, ends, diameter / pixel)
        inside = np.minimum(depth_inside(where) * pixel, diameter / 2)
        top = level + np.sqrt(inside * (diameter - inside))
        where &= top > canvas.height
        canvas.paint(where, color, top)
        canvas.arms |= where
