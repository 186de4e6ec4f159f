"""Draws planned motion for RViz."""

from collections.abc import Mapping, Sequence

from geometry_msgs.msg import Point, Vector3
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from rl_core.config.drivers import Workspace
from rl_core.contracts.data import Array

_COLORS = ((1.0, 0.5, 0.1), (0.1, 0.6, 1.0), (0.3, 0.9, 0.4))


def _marker(header: Header, name: str, kind: int, size: Sequence[float], *rgba: float) -> Marker:
    scale = Vector3(**dict(zip("xyz", size, strict=True)))
    color = ColorRGBA(**dict(zip("rgba", rgba, strict=True)))
    return Marker(header=header, ns=name, type=kind, scale=scale, color=color)


def _point(position: Sequence[float] | Array) -> Point:
    return Point(**dict(zip("xyz", map(float, position), strict=True)))


def write_plan(frame: str, paths: Mapping[str, list[Array]], workspace: Workspace) -> MarkerArray:
    """Write each tool's path through points (3,), and the workspace's box, in place of the last."""
    header = Header(frame_id=frame)
    spans = (workspace.x, workspace.y, workspace.z)
    box = _marker(header, "workspace", Marker.CUBE, [b - a for a, b in spans], 1.0, 1.0, 1.0, 0.08)
    box.pose.position = _point([sum(span) / 2 for span in spans])
    markers = [Marker(header=header, action=Marker.DELETEALL), box]
    for index, (arm, path) in enumerate(paths.items()):
        color = _COLORS[index % len(_COLORS)]
        for kind, size in ((Marker.LINE_STRIP, 0.006), (Marker.SPHERE_LIST, 0.02)):
            if len(path) > 1:
                markers.append(_marker(header, arm, kind, [size] * 3, *color, 1.0))
                markers[-1].id = kind
                markers[-1].points = [_point(point) for point in path]
    return MarkerArray(markers=markers)
