"""PyBullet without the chatter of its C code, and the shapes that several scenes put in it."""

import ctypes
import os
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from uuid import uuid4

from rl_core.config.rig import Obstacle
from rl_core.contracts.data import Array
from rl_core.geometry.obstacles import obstacle_mesh


def _flush() -> None:
    sys.stdout.flush()
    sys.stderr.flush()
    ctypes.CDLL(None).fflush(None)


@contextmanager
def silenced() -> Iterator[None]:
    """Discard what the whole process prints meanwhile. Wrap only calls that load files."""
    _flush()
    saved = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    try:
        with Path(os.devnull).open("wb") as nowhere:
            for descriptor in saved:
                os.dup2(nowhere.fileno(), descriptor)
        yield
    finally:
        _flush()
        for descriptor, copy in saved.items():
            os.dup2(copy, descriptor)
            os.close(copy)


def connect() -> Any:
    """Return a windowless `BulletClient` of its own, which disconnects when it is collected."""
    with silenced():
        import pybullet
        from pybullet_utils.bullet_client import BulletClient

        return BulletClient(pybullet.DIRECT)


def start_anew(client: Any) -> None:
    """Empty a world, and PyBullet's cache of files, which would keep every shape for ever."""
    client.resetSimulation()
    for caching in (0, 1):
        client.setPhysicsEngineParameter(enableFileCaching=caching)


def write_hulls(folder: str, hulls: Iterable[Array]) -> str:
    """Write the corners (N, 3) of convex hulls. PyBullet joins several only from an OBJ file."""
    lines = []
    count = 0
    for corners in hulls:
        lines += [f"o part{count}", *(f"v {x} {y} {z}" for x, y, z in corners.tolist())]
        first = count + 1
        count = count + len(corners)
        lines += [f"f {first} {k} {k + 1}" for k in range(first + 1, count)]
    path = Path(folder, f"{uuid4().hex}.obj")  # it caches files by name
    path.write_text("\n".join(lines))
    return str(path)


def hulls_shape(client: Any, hulls: list[Array]) -> int:
    """Return the collision shape of convex hulls, or -1 for none."""
    if not hulls:
        return -1
    with tempfile.TemporaryDirectory() as folder:
        return int(
            client.createCollisionShape(client.GEOM_MESH, fileName=write_hulls(folder, hulls))
        )


def add_obstacle(client: Any, obstacle: Obstacle, scale: float = 1.0) -> int:
    """Add an obstacle as a fixed body, with its coordinates times `scale`. Return the body."""
    mesh = obstacle_mesh(obstacle)
    triangles = {"indices": mesh.faces.ravel().tolist()} if obstacle.mesh else {}  # else its hull
    shape = client.createCollisionShape(
        client.GEOM_MESH, vertices=(scale * mesh.vertices).tolist(), **triangles
    )
    return int(client.createMultiBody(0, shape))
