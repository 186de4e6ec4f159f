"""Folds and pleats a lay by geometry, which is a hundred times as fast as simulating it."""

from dataclasses import replace

import cv2
import numpy as np

from rl_core.contracts.data import Array
from rl_tasks.cloth.flatness_training.draws import Rng, chance, field, log_uniform
from rl_tasks.cloth.flatness_training.lays import SIDE, Lay

_ROWS, _COLUMNS = np.indices((SIDE, SIDE), np.float32)
_LOFTS = 0.004, 0.022  # metres that a crease stands above the layers
_LIMP_LOFTS = 0.001, 0.005


def creased(lay: Lay, sharp_share: float, rng: Rng, *, is_limp: bool = False) -> Lay:
    """Return the lay after a slight mishap, after a few folds and pushes, or folded up.

    `sharp_share` of the creases have no ridge, as when simulated cloth folds along its mesh.
    Limp fabric, such as jersey, has low ridges.
    """
    usual_loft = log_uniform(rng, *(_LIMP_LOFTS if is_limp else _LOFTS))
    if chance(rng, 0.1):
        loft = 0 if chance(rng, sharp_share) else usual_loft
        for _ in range(2):
            lay = fold(lay, rng.uniform(0.2, 0.5), loft, rng)
        return lay
    is_slight = chance(rng, 0.38)
    fold_share = rng.choice((0.3, 0.7, 1))
    for _ in range(rng.choice((1, 1, 2) if is_slight else (1, 1, 2, 2, 3, 4))):
        loft = 0 if chance(rng, sharp_share) else usual_loft
        if chance(rng, fold_share):
            share = rng.uniform(0.005, 0.12) if is_slight else min(rng.uniform(0.08, 0.55), 0.5)
            lay = fold(lay, share, loft, rng)
        else:
            share = rng.uniform(0.02, 0.1) if is_slight else rng.uniform(0.08, 0.35)
            lay = pleat(lay, share, loft, rng) if loft else tuck(lay, 0.7 * share, rng)
        if lay.coverage < 0.4:
            break
    return lay


def fold(lay: Lay, share: float, loft: float, rng: Rng) -> Lay:
    """Turn `share` of the covered area over or under, with a crease about `loft` metres high."""
    beyond, _, (across, down) = _line(lay, share, 0.4 if loft else 0.9, rng)
    layers = lay.cover + lay.hidden
    stays = (0.5 - beyond).clip(0, 1)
    source = _COLUMNS - 2 * across * beyond, _ROWS - 2 * down * beyond
    flap_cover, flap_layers, flap_height = (
        cv2.remap(each * (1 - stays), *source, cv2.INTER_LINEAR)
        for each in (lay.cover, layers, lay.height)
    )
    cover = np.maximum(lay.cover * stays, flap_cover)
    cover = np.maximum(cover, lay.cover * (1 - np.abs(beyond)).clip(0) / 2)
    layers = layers * stays + flap_layers

    # Many layers bend in a wider loop than one does.
    loft *= float(flap_layers.sum() / max(flap_cover.sum(), 1e-6)) ** 0.7 * rng.uniform(0.7, 1.3)
    inside = -beyond.clip(max=0) * lay.pixel
    reach = 0.008 + loft * log_uniform(rng, 0.8, 6)
    rise = np.sqrt((inside / (0.5 * loft + 0.001)).clip(0.2, 1))
    loop = rise * np.exp(-((inside / reach) ** 1.5))
    loop *= (1 + 0.3 * field(rng, SIDE, rng.uniform(10, 50))).clip(0.2)
    air = loft * (loop + 0.45 * rng.random() ** 1.5)
    added = flap_height * rng.uniform(0.6 if loft else 0.9, 1.1) + flap_cover * air
    if loft and chance(rng, 0.4):  # the flap lies beneath, and the cloth above it smooths its edge
        added = _blurred(added, cover, rng.uniform(0.004, 0.012) / lay.pixel)
    return Lay(cover, (layers - cover).clip(0), lay.height * stays + added, lay.pixel)


def pleat(lay: Lay, share: float, loft: float, rng: Rng) -> Lay:
    """Push `share` of the cloth's extent into a ridge, which topples if it grows too high."""
    beyond, along, (across, down) = _line(lay, rng.uniform(0.15, 0.85), 0.4, rng)
    is_cloth = lay.cover > 0.5
    wedge = (1 + rng.uniform(-2, 2) * along / float(np.abs(along[is_cloth]).max() + 1)).clip(0)
    taken = share * float(np.ptp(beyond[is_cloth])) * wedge  # pixels
    width = np.maximum(rng.uniform(0.025, 0.05) / lay.pixel, taken * rng.uniform(0.45, 0.8))
    bent = beyond + field(rng, SIDE, 60) * rng.uniform(0, 4)
    place = (bent / width).clip(-0.5, 0.5)
    source = _COLUMNS + across * taken * place, _ROWS + down * taken * place
    layers = lay.cover + lay.hidden
    cover, moved, height = (
        cv2.remap(each, *source, cv2.INTER_LINEAR) for each in (lay.cover, layers, lay.height)
    )
    is_within = np.abs(place) < 0.5
    piled = 1 + is_within * taken / width
    moved *= piled
    hidden = (moved - cover).clip(0)
    hidden *= max(float(layers.sum() - cover.sum()), 0) / max(float(hidden.sum()), 1e-6)

    arch = np.minimum(0.6 * np.sqrt(taken * width) * lay.pixel, 0.008 + loft * rng.uniform(1, 2))
    profile = np.cos(np.pi * place).clip(0) ** 0.7 * (1 + place * rng.uniform(-1.5, 1.5))
    profile *= (1 + 0.25 * field(rng, SIDE, rng.uniform(8, 30))).clip(0.2)
    added = height * (piled - 1) * rng.uniform(0.3, 0.8) + arch * profile * cover
    added = _blurred(added, cover, rng.uniform(0.002, 0.008) / lay.pixel)
    return Lay(cover, hidden, height + added, lay.pixel)


def tuck(lay: Lay, share: float, rng: Rng) -> Lay:
    """Press a band of `share` of the cloth's extent into a Z, which is three layers thick."""
    beyond, _, (across, down) = _line(lay, rng.uniform(0.35, 0.75), 0.9, rng)
    half = share * float(np.ptp(beyond[lay.cover > 0.5])) / 2  # pixels
    pictures = np.dstack([lay.cover, lay.cover + lay.hidden, lay.height])
    parts = []
    # How far off each of the three parts came from, and how far inside its creases it lies.
    for shift, inside in (
        (-2 * half, half - beyond),
        (-2 * beyond, half - np.abs(beyond)),
        (2 * half, half + beyond),
    ):
        part = cv2.remap(
            pictures, _COLUMNS + across * shift, _ROWS + down * shift, cv2.INTER_LINEAR
        )
        parts.append(part * (inside + 0.5).clip(0, 1)[..., None])
    covers, layers, height = cv2.split(np.sum(parts, axis=0))
    cover = covers.clip(max=1)
    return Lay(cover, (layers - cover).clip(0), height, lay.pixel)


def billowed(lay: Lay, rng: Rng) -> Lay:
    """Round the ridges and put air between the layers, since real cloth bends in wider arcs."""
    layer = np.minimum(lay.height, lay.low_height)
    raised = lay.height - layer
    reach = round(rng.uniform(0, 0.025) / lay.pixel) // 2 * 2 + 1
    wider = cv2.dilate(raised, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (reach, reach)))
    air = np.sqrt(_blurred(lay.hidden, lay.cover, 0.02 / lay.pixel).clip(0)) * rng.uniform(0, 0.01)
    air *= (1 + 0.4 * field(rng, SIDE, 0.07 / lay.pixel)).clip(0) * min(3 * (1 - lay.coverage), 1)
    raised = ((raised + wider) / 2 + air) * lay.cover
    raised = _blurred(raised, lay.cover, rng.uniform(0.002, 0.007) / lay.pixel)
    return replace(lay, height=layer + raised)


def cushioned(lay: Lay, rng: Rng) -> Lay:
    """Lift a heap on broad swells. A falling cloth traps air even where it hides nothing."""
    inward = cv2.distanceTransform((lay.cover > 0.5).view(np.uint8), cv2.DIST_L2, 3) * lay.pixel
    dome = 1 - 0.7 * np.exp(-inward / 0.015)
    swells = (1 + 0.5 * field(rng, SIDE, rng.uniform(0.06, 0.15) / lay.pixel)).clip(0)
    return replace(lay, height=lay.height + rng.uniform(0, 0.014) * dome * swells * lay.cover)


def _line(
    lay: Lay, share: float, aligned: float, rng: Rng
) -> tuple[Array, Array, tuple[float, float]]:
    """Draw a line with `share` of the cloth beyond it. The share `aligned` follow an edge.

    Returns:
        How many pixels each pixel lies beyond it and along it, each (`SIDE`, `SIDE`), and its
        normal in columns and rows.
    """
    angle = rng.uniform(0, 2 * np.pi)
    if chance(rng, aligned):  # people fold along edges and diagonals, and hems turn over whole
        angle = np.pi / 4 * rng.choice((0, 0, 1, 2, 4, 6, 7))
        angle += rng.normal(0, 0.1) * rng.random() ** 2
    across = float(np.cos(angle))
    down = float(np.sin(angle))
    is_cloth = lay.cover > 0.5
    beyond = across * _COLUMNS + down * _ROWS
    along = across * _ROWS - down * _COLUMNS
    distances = np.sort(beyond[is_cloth])
    offset = distances[int((1 - share) * len(distances))]
    return beyond - offset, along - along[is_cloth].mean(), (across, down)


def _blurred(height: Array, cover: Array, pixels: float) -> Array:
    """Smooth `height` within the cloth, so that none of it leaks over the outline."""
    weights = cv2.GaussianBlur(cover, (0, 0), pixels)
    return np.asarray(cv2.GaussianBlur(height, (0, 0), pixels) * cover / (weights + 1e-6))
