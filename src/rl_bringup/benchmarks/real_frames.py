"""Scores `rl predict cloth` on pictures of real cloth whose outlines are known."""

import argparse
import json
import time
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from rl_core.contracts.data import Array, CameraFrame
from rl_core.contracts.errors import InputError
from rl_core.geometry.cameras import world_from_pixel
from rl_core.perception.cloud import has_depth
from rl_core.perception.frame_files import read_frame, read_picture
from rl_core.perception.input_files import read_input
from rl_core.perception.survey import points_at
from rl_core.runs.prediction import Prediction, Predictor
from rl_core.runs.resolution import SetupRequest

EPISODES = 1000  # frames of each source, at most
DEPTH_SCALE = 1e-4  # metres
_GOOD_IOU = 0.9
_FLAT = 0.98  # the true coverage from which a cloth should be left alone
_GRASP_POINTS = ("left", "right", "pick")

Row = dict[str, Any]


class _Truth(BaseModel):
    coverage: Annotated[float, Field(gt=0, le=1, strict=True)] | None = None


def measure_frames(episodes: int, args: argparse.Namespace) -> dict[str, Any]:
    """Predict on each folder SOURCE/NAME under `args.frames`, with no rig and no flat area."""
    sources: dict[str, list[Path]] = {}
    for picture in sorted(args.frames.glob("*/*/color.png")):
        sources.setdefault(picture.parent.parent.name, []).append(picture.parent)
    if not sources:
        raise InputError(
            f"{args.frames} holds no SOURCE/NAME/color.png. Lay it out as docs/benchmarks.md says."
        )
    request = SetupRequest("cloth", args.policy, checkpoint=args.checkpoint, overrides=args.set)
    predictor = Predictor(request)
    predictor.predict(_read(next(iter(sources.values()))[0]))  # the first call loads the kernels
    frames = {
        source: {folder.name: _score(predictor, folder) for folder in folders[:episodes]}
        for source, folders in sources.items()
    }
    totals = {source: _totals(list(rows.values())) for source, rows in frames.items()}
    return {"sources": totals, "frames": frames}


def describe(figures: dict[str, Any]) -> str:
    """Return a table of the frames, and one of the sources."""
    frames = {
        f"{source}/{name}": row
        for source, rows in figures["frames"].items()
        for name, row in rows.items()
    }
    return f"{_table(frames)}\n\n{_table(figures['sources'])}"


def _table(rows: dict[str, Row]) -> str:
    columns = [name for name in next(iter(rows.values())) if name != "reason"]
    lines = [["", *columns]]
    lines += [[name, *(_text(row[column]) for column in columns)] for name, row in rows.items()]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def _text(value: object) -> str:
    if isinstance(value, list):
        return " ".join(map(_text, value)) or "-"
    if isinstance(value, float):
        return f"{value:.3f}"
    return "-" if value is None else str(value)


def _read(folder: Path) -> CameraFrame:
    calibration = folder / "intrinsics.txt", folder / "pose.txt"
    return read_frame(folder / "color.png", folder / "depth.png", DEPTH_SCALE, *calibration)


def _true_coverage(path: Path) -> float | None:
    try:
        return _Truth.model_validate(json.loads(read_input(path, "truth", 1))).coverage
    except ValueError as error:
        cause = error.errors()[0]["msg"] if isinstance(error, ValidationError) else error
        raise InputError(
            f"{path} cannot be used ({cause}). "
            'Write JSON: {}, or a share up to 1 as in {"coverage": 0.5}.'
        ) from error


def _true_mask(path: Path, frame: CameraFrame) -> Array:
    picture = read_picture(path, "true mask")[..., 0]
    if picture.shape != frame.depth.shape or not picture.any():
        raise InputError(f"{path} must have the size of color.png, and be white on the cloth.")
    return np.asarray(picture > picture.max() / 2)


def _score(predictor: Predictor, folder: Path) -> Row:
    frame = _read(folder)
    is_cloth = _true_mask(folder / "mask.png", frame).ravel()
    started = time.perf_counter()
    prediction = predictor.predict(frame)
    seconds = time.perf_counter() - started
    points = _pixel_points(frame, prediction.maps.table.plane)
    parameters = prediction.action.parameters
    grasps = [parameters[name][:2] for name in _GRASP_POINTS if name in parameters]
    cloth = points[is_cloth]
    return {
        "iou": _iou(prediction, points, is_cloth),
        "primitive": prediction.action.primitive,
        "grasp_distances": [float(np.linalg.norm(cloth - each, axis=1).min()) for each in grasps],
        "coverage": prediction.figures["coverage"],
        "true_coverage": _true_coverage(folder / "truth.json"),
        "seconds": seconds,
        "reason": prediction.reason,
    }


def _pixel_points(frame: CameraFrame, table_plane: Array) -> Array:
    """Return the world (x, y) of every pixel, (H × W, 2). A depth hole lies on the table."""
    rows, columns = np.indices(frame.depth.shape)
    by_x, by_y, height = table_plane
    by_column, by_row, ahead, eye = np.array([-by_x, -by_y, 1, -height]) @ world_from_pixel(frame)
    on_table = -eye / np.minimum(by_column * columns + by_row * rows + ahead, -1e-3)
    filled = replace(frame, depth=np.where(has_depth(frame.depth), frame.depth, on_table))
    return points_at(filled, rows.ravel(), columns.ravel())[:, :2]


def _iou(prediction: Prediction, points: Array, is_cloth: Array) -> float:
    """Compare the cells that any pixel falls in. Most of a true cell's pixels are cloth."""
    grid = prediction.grid
    cells = grid.to_cells(points).round().astype(np.int64)
    # Cells beyond the map count too, or a map that misses half of the cloth could score 1.
    keys, first, members = np.unique(cells @ (1 << 32, 1), return_index=True, return_inverse=True)
    true = np.bincount(members, is_cloth) > np.bincount(members) / 2
    cells = cells[first]
    on_map = ((cells >= 0) & (cells < grid.size)).all(axis=1)
    found = np.zeros(len(keys), bool)
    found[on_map] = prediction.maps.mask[tuple(cells[on_map].T)]
    return float((true & found).sum() / max((true | found).sum(), 1))


def _totals(rows: list[Row]) -> Row:
    ious = np.array([row["iou"] for row in rows])
    known = [row for row in rows if row["true_coverage"] is not None]
    flat = [row for row in known if row["true_coverage"] >= _FLAT]
    crumpled = [row for row in known if row["true_coverage"] < _FLAT]
    estimated = [row for row in known if row["coverage"] is not None]
    errors = [abs(row["coverage"] - row["true_coverage"]) for row in estimated]
    distances = [distance for row in rows for distance in row["grasp_distances"]]
    return {
        "frames": len(rows),
        "good_masks": int((ious >= _GOOD_IOU).sum()),
        "mean_iou": float(ious.mean()),
        "least_iou": float(ious.min()),
        "farthest_grasp": max(distances, default=None),
        "flat": len(flat),
        "flat_left": sum(row["primitive"] == "place" for row in flat),
        "crumpled": len(crumpled),
        "crumpled_left": sum(row["primitive"] == "place" for row in crumpled),
        "estimates": len(errors),
        "coverage_error": float(np.mean(errors)) if errors else None,
        "most_seconds": max(row["seconds"] for row in rows),
    }
