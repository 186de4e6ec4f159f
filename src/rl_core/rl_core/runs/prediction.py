"""One picture in, and an action out, through the perceiver and the policy that a graph runs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rl_core.capabilities import DrawsDecisions, PredictsFromPictures
from rl_core.config.layers import Layer
from rl_core.contracts.data import Action, Array, Arrays, CameraFrame, Query
from rl_core.contracts.errors import InputError
from rl_core.contracts.prediction import Figures, Hints, Sketch
from rl_core.contracts.protocols import Panel
from rl_core.contracts.registry import find_task
from rl_core.perception import MapGrid, PerceptionConfig, TopDownMaps, top_down_maps
from rl_core.perception.cloud import check_frames, has_depth
from rl_core.perception.rig_placement import RigPlacement
from rl_core.perception.survey import (
    Survey,
    enlarged,
    height_of,
    points_at,
    probe_points,
    survey_view,
)
from rl_core.runs.resolution import SetupRequest, resolve

# Finds the object for a task that has no maps of its own.
_BY_HEIGHT = PerceptionConfig(min_height=0.02, min_color_distance=442)
_CALIBRATION_ERROR = 0.03  # metres by which a rig's table may seem to lie off z = 0
_LEAST_TABLE_SHARE = 0.08  # any level slice through a slanted table holds less
_SAFE_SLANT = 6  # degrees; the steepest plane that is tried for the table


@dataclass(frozen=True)
class Prediction:
    """What a policy would do first. All is in metres, in the frame of the camera's pose."""

    action: Action
    reason: str | None  # why the action does nothing
    notes: Sequence[str]
    figures: Figures  # the task's own, such as a cloth's `area`
    rig_origin: Array  # (3,), where the rig was taken to stand
    grid: MapGrid
    maps: TopDownMaps  # those that the policy saw or, if it uses none, those of the whole view
    sketch: Sketch | None
    panels: Sequence[Panel]  # as in a report


class Predictor:
    """A policy that is loaded once, and then asked about any number of pictures.

    If the request names a rig, poses must be in that rig's frame. Otherwise the task's own rig is
    moved to where each picture shows something on the table, and keeps its heading.
    """

    def __init__(self, request: SetupRequest) -> None:
        task_type = find_task(request.task)
        if not isinstance(task_type, PredictsFromPictures):
            raise InputError(
                f"The task {request.task} cannot choose an action from one picture of a table. "
                f"Run its policy with `rl eval {request.task}` or `rl launch`."
            )
        mode = Layer("Predicting", {"mode": task_type.picture_mode})
        self.setup = resolve(replace(request, saved=mode))
        task = self.setup.capability(PredictsFromPictures, "cannot act on one picture")
        self._reader = task.make_picture_reader()
        self._perceiver = self.setup.task.make_perceiver()
        self._policy = self.setup.make_policy()
        self._has_rig = request.rig is not None
        perception = dict(self.setup.config).get("perception")
        self._perception = perception if isinstance(perception, PerceptionConfig) else None

    def predict(
        self,
        frame: CameraFrame,
        *,
        flat_area: float | None = None,
        target: tuple[int, int] | None = None,
        goal: CameraFrame | None = None,
        seed: int = 0,
    ) -> Prediction:
        """Return the first action of an episode that starts with `frame`.

        Args:
            frame: A picture of the table. The robot's joints are unknown, so no arm is removed.
            flat_area: A cloth's area when it lies flat, in m². It changes no action.
            target: The column and row of a pixel on the thing to fetch.
            goal: A picture of the goal, from the same camera in the same place.
            seed: For policies that draw their candidates at random.
        """
        self._check_hints(flat_area=flat_area, target=target, goal=goal)
        check_frames([frame])
        if goal is not None:
            _check_goal(goal, frame)
        target_point = None if target is None else _point_at(frame, *target)
        if self._perception:
            frame = enlarged(frame, self._perception.grid.cell)
        survey = survey_view(frame, self._perception or _BY_HEIGHT)
        things = survey.middle_of_things(self._reader.span)
        origin = self._rig_origin(survey, things if target_point is None else target_point[:2])
        placement = self._placement(survey, origin)
        grid, maps = self._maps(frame, placement, survey)

        hints = Hints(
            flat_area,
            None if target_point is None else placement.to_rig(target_point),
            None if goal is None else self._observe(goal, placement),
        )
        observation, state = self._reader.start(self._observe(frame, placement), hints)
        task = self.setup.task
        task.spec.check_observation(observation)
        query = Query(observation, state, seed, explore=False)
        (decision,) = self._policy.act([query])
        task.spec.check_action(decision.action)
        told = self._reader.explain(query, decision, hints)

        table_height = float(height_of(maps.table.plane, origin[:2] + self._reader.middle))
        # A rig's table is at z = 0, whatever a camera's small errors make of it.
        trusts_rig = self._has_rig and abs(table_height) <= _CALIBRATION_ERROR
        if self._perception and not trusts_rig:
            placement = replace(placement, table_plane=maps.table.plane)
        sketch = told.sketch and replace(told.sketch, ends=placement.to_world(told.sketch.ends))
        notes = [] if trusts_rig else [self._rig_note(origin, table_height)]
        panels = (
            task.draw_decision(observation, decision) if isinstance(task, DrawsDecisions) else ()
        )
        return Prediction(
            action=self._in_world(told.action, placement),
            reason=told.reason and (_off_the_map(grid, maps, things) or told.reason),
            notes=[*notes, *_view_notes(survey, maps), *told.notes],
            figures=told.figures,
            rig_origin=origin,
            grid=grid,
            maps=maps,
            sketch=sketch,
            panels=panels,
        )

    def _check_hints(self, **hints: object) -> None:
        for name, hint in hints.items():
            if hint is not None and name not in self._reader.hints:
                raise InputError(
                    f"The task {self.setup.task_name} has no use for a {name.replace('_', ' ')}. "
                    "Leave it out."
                )

    def _rig_origin(self, survey: Survey, things: Array | None) -> Array:
        """Return where the rig stands, (3,), so that `things`, (2,), lie as in training."""
        if self._has_rig:
            return np.zeros(3)
        if things is None:
            things = survey.grid.cell_centres().mean(axis=(0, 1))
        origin = things - self._reader.middle
        return np.append(origin, height_of(survey.maps.table.plane, origin)).round(3)

    def _placement(self, survey: Survey, origin: Array) -> RigPlacement:
        if self._perception or self._has_rig:
            # Maps count heights from the table that they find, wherever and however that lies.
            return RigPlacement(origin * (1, 1, 0))
        return RigPlacement.on_table(origin, survey.maps.table.plane)

    def _in_world(self, action: Action, placement: RigPlacement) -> Action:
        parameters = dict(action.parameters)
        for name, value in action.parameters.items():
            if name in self._reader.points:
                parameters[name] = placement.to_world(value)
            elif name in self._reader.directions:
                parameters[name] = placement.rotation @ value
        return replace(action, parameters=parameters)

    def _observe(self, frame: CameraFrame, placement: RigPlacement) -> Arrays:
        """Let the one picture stand for each of the rig's cameras."""
        pose = placement.pose_in_rig(frame.world_from_camera)
        cameras = self._perceiver.cameras
        frames = [replace(frame, camera=name, world_from_camera=pose) for name in cameras]
        return self._perceiver.observe(frames, {})

    def _maps(
        self, frame: CameraFrame, placement: RigPlacement, survey: Survey
    ) -> tuple[MapGrid, TopDownMaps]:
        """Return the policy's maps in the frame of the pose, with the table that they lie on."""
        if self._perception is None:
            return survey.grid, survey.maps
        corner = (self._perception.grid.origin + placement.origin[:2]).round(6)
        grid = self._perception.grid.model_copy(update={"origin": tuple(corner.tolist())})
        points = probe_points(frame)
        if not _on_map(grid, points).any():
            x, y, _ = np.median(points, axis=0)
            raise InputError(
                f"The picture shows the place around ({x:.2f}, {y:.2f}) m, all of which is off the "
                f"map: {_extent(grid)}. Give the pose in the rig's frame, or leave the rig out."
            )
        return grid, top_down_maps([frame], self._perception.model_copy(update={"grid": grid}))

    def _rig_note(self, origin: Array, table_height: float) -> str:
        if self._has_rig:
            return (
                f"The table is seen at z = {table_height:.3f} m, but a rig's is at z = 0. The pose "
                "is probably not in the rig's frame: check it before a robot uses this action."
            )
        return (
            "No rig was given, so the task's own was placed around what the camera sees, with its "
            "origin at ({:g}, {:g}, {:g}) m. Give your rig for your arms' reach.".format(*origin)
        )


def _check_goal(goal: CameraFrame, frame: CameraFrame) -> None:
    """Refuse a goal that would differ everywhere, and so send the policy to any part."""
    remedy = "Take both pictures with the same camera and settings, from the same place."
    if goal.depth.shape != frame.depth.shape:
        sizes = ["{1}×{0}".format(*each.depth.shape) for each in (goal, frame)]
        raise InputError(f"The goal picture is {sizes[0]}, and the other {sizes[1]}. {remedy}")
    both = has_depth(goal.depth) & has_depth(frame.depth)
    # Some of the table, or of the object's body, is in both pictures.
    if (np.abs(goal.depth[both] - frame.depth[both]) < _CALIBRATION_ERROR).sum() <= both.sum() / 10:
        raise InputError(f"The goal's depth differs from the other's nearly everywhere. {remedy}")


def _point_at(frame: CameraFrame, column: int, row: int) -> Array:
    """Return the world point, (3,), that a pixel shows."""
    height, width = frame.depth.shape
    if not (0 <= column < width and 0 <= row < height):
        raise InputError(
            f"The target ({column}, {row}) is outside the {width}×{height} picture. "
            "Give its column and row, counted from the top left."
        )
    if not has_depth(frame.depth[row, column]):
        raise InputError(f"The target ({column}, {row}) has no depth. Give a pixel beside it.")
    return np.asarray(points_at(frame, np.array([row]), np.array([column]))[0])


def _on_map(grid: MapGrid, points: Array) -> Array:
    cells = grid.to_cells(points).round()
    return np.asarray(((cells >= 0) & (cells < grid.size)).all(axis=-1))


def _extent(grid: MapGrid) -> str:
    x, y = grid.origin
    side = grid.cell * grid.size
    return f"x from {x:.2f} to {x + side:.2f} m and y from {y:.2f} to {y + side:.2f} m"


def _off_the_map(grid: MapGrid, maps: TopDownMaps, things: Array | None) -> str | None:
    """Return the reason for an empty map, if it is that things lie elsewhere."""
    if things is None or maps.mask.any() or _on_map(grid, things):
        return None
    return (
        f"What lies on the table, around ({things[0]:.2f}, {things[1]:.2f}) m, is off the map: "
        f"{_extent(grid)}. Move it there, or check that the pose is in the rig's frame."
    )


def _view_notes(survey: Survey, maps: TopDownMaps) -> list[str]:
    notes = []
    if survey.table_share < _LEAST_TABLE_SHARE:
        notes.append(
            "Hardly any level table is seen. Check that the z of the pose's world points up."
        )
    elif survey.slant > _SAFE_SLANT:
        notes.append(
            f"By the camera's pose, the table slants by {survey.slant:.0f}°, so some of it may be "
            "taken for things. Look at the mask, and calibrate the pose again."
        )
    if 2 * (maps.mask & maps.measured).sum() < maps.mask.sum():
        notes.append(
            "Most of what lies on the table has no depth, so its heights are guesses. Check the "
            "camera's range and exposure: black and shiny things return little."
        )
    return notes
