"""Draws a checked workcell: as it looks, and from above with the part that is served."""

import io

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from rl_core.config.rig import Rig
from rl_core.contracts.data import Array
from rl_core.control.move_planner import MovePlanner
from rl_core.control.moves import parked
from rl_core.control.postures import clear, tool_poses
from rl_core.geometry.kinematics import within_reach
from rl_core.geometry.meshes import obstacle_surface
from rl_core.runs.rigs.check import RigReport
from rl_core.sim.placement import grid_points, unseen
from rl_core.sim.rendering.posed_arms import ArmPoser
from rl_core.sim.safe_planning import move_planner
from rl_core.sim.view import SceneView

_CELLS = 60  # along the longer side of the plan
_SERVED, _HIDDEN, _ARM, _OBSTACLE, _REFUSED = "#8fd3b6", "#f3dd9a", "#59616e", "#a9825f", "#D55E00"
_TABLE_COLOR = np.array([196, 178, 150])
# From the middle of the workcell, in its widths: the one from which least is hidden is taken.
_EYES = np.array([(1.0, 1.7, 1.5), (1.0, -1.7, 1.5), (-1.0, 1.7, 1.5), (-1.0, -1.7, 1.5)])
_SHOWN_AROUND = 0.3  # metres beyond the arms and the work area, within which obstacles are shown


def rig_picture(rig: Rig, report: RigReport) -> bytes:
    """Return a PNG of a task's `rig`, with the places that `report` tried."""
    planner = move_planner(rig)
    # An arm that cannot reach its `park` is drawn stretched toward it.
    parks = {k: ArmPoser(rig.arms[k]).posed(at, False).joints for k, at in parked(rig).items()}
    arms = [ArmPoser(rig.arms[k]).near(v, False).surface for k, v in parks.items()]
    places = np.array([place.position for place in report.places]).reshape(-1, 3)
    points = np.vstack([places, *(arm.vertices for arm in arms)])
    low, high = points.min(axis=0), points.max(axis=0)
    for obstacle in rig.obstacles.values():
        near = obstacle_surface(obstacle).vertices.clip(low - _SHOWN_AROUND, high + _SHOWN_AROUND)
        points = np.vstack([points, near * (1, 1, 0)])
    low, high = points.min(axis=0), points.max(axis=0)
    width = float((high - low).max())
    figure = Figure(figsize=(13, 5.6), layout="constrained")
    look, plan = figure.subplots(1, 2, width_ratios=(1.25, 1))
    middle = (low + high) / 2 * (1, 1, 0.7)
    planner.stage.shapes.set_joints(parks)
    targets = np.vstack([places, middle])
    eye = min(
        middle + width * _EYES,
        key=lambda at: sum(map(bool, planner.stage.shapes.hiders(at, targets))),
    )
    view = SceneView(rig, shot=(eye, middle))
    look.imshow(view.draw_things({}, {}, [], _TABLE_COLOR), interpolation="lanczos")
    look.set_axis_off()
    without = f", and without {', '.join(view.in_the_way)}" if view.in_the_way else ""
    look.set_title(f"The workcell, with the arms parked{without}", wrap=True)

    low, high = middle[:2] - 0.6 * width, middle[:2] + 0.6 * width
    _shade(plan, planner, parks, low, high, float(np.median(places[:, 2])) if len(places) else 0.01)
    for surfaces, color in (
        (map(obstacle_surface, rig.obstacles.values()), _OBSTACLE),
        (arms, _ARM),
    ):
        for surface in surfaces:
            corners = surface.vertices[surface.triangles][..., :2]
            plan.add_collection(
                PolyCollection(list(corners), color=color, alpha=0.8, linewidth=0.4)
            )
    refused = np.array([bool(place.refusal) for place in report.places], bool)
    (made,) = plan.plot(*places[~refused, :2].T, "o", color="#006b4e", ms=4, label="move passed")
    (lost,) = plan.plot(*places[refused, :2].T, "x", color=_REFUSED, mew=2, label="move refused")
    keys = {"served": _SERVED, "reached, but unseen": _HIDDEN, "obstacle": _OBSTACLE}
    patches = [Patch(color=color, label=label) for label, color in keys.items()]
    figure.legend(handles=[*patches, made, lost], loc="outside lower right", ncols=5, frameon=False)
    served = "" if report.served is None else f": {report.served:.0%} of the work area is served"
    plan.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), xlabel="x (m)", ylabel="y (m)")
    plan.set(aspect="equal", title=f"{report.task}{served}")
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=100)
    return png.getvalue()


def _shade(
    plan: Axes,
    planner: MovePlanner,
    parks: dict[str, Array],
    low: Array,
    high: Array,
    height: float,
) -> None:
    """Colour the table where some tool can stand at a height, within all of the rig's limits."""
    step = (high - low).max() / _CELLS
    xs, ys = (np.arange(start, end + step, step) for start, end in zip(low, high, strict=True))
    points = grid_points(xs, ys, [height])
    box = planner.stage.safety.workspace
    spans = np.array([box.x, box.y, box.z]).T
    inside = ((spans[0] <= points) & (points <= spans[1])).all(axis=1)
    served = np.zeros(len(points), bool)
    for name, arm in planner.rig.arms.items():
        (tried,) = np.nonzero(inside & within_reach(arm, points) & ~served)
        if arm.tool != "blower" and len(tried):
            planner.stage.shapes.set_joints(parks)
            poses = tool_poses(points[tried], np.array(arm.tool_direction))
            served[tried] = clear(planner, name, poses)
    seen = np.array([not hider for hider in unseen(planner, points, parks)])
    for cells, color in ((served & seen, _SERVED), (served & ~seen, _HIDDEN)):
        plan.contourf(xs, ys, cells.reshape(len(xs), -1).T, [0.5, 1.5], colors=[color])
