"""Reads the parts of a URDF: its XML, numbers, origins and shapes."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers.expat import ExpatError, ParserCreate

import numpy as np
import trimesh
from transforms3d.euler import euler2mat

from rl_core.config.pasted_text import refuse_leftovers
from rl_core.contracts.data import Array
from rl_core.contracts.errors import InputError
from rl_core.geometry.mesh_files import read_mesh
from rl_core.geometry.packages import find_package, package_remedy
from rl_core.geometry.poses import rigid_transform

MAX_URDF_BYTES = 4 * 1024**2

# The last form is an installed package's path, which xacro wrote on another machine.
_IN_PACKAGE = re.compile(r"(?:package://|(?:file://)?\$\(find +|.*/share/)([\w-]+)\)?/(.+)")


def read_text(path: Path) -> bytes:
    """Return the bytes of a URDF or xacro file."""
    try:
        if path.stat().st_size > MAX_URDF_BYTES:
            raise InputError(f"{path} is over {MAX_URDF_BYTES // 1024**2} MiB. Give a URDF.")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path} ({error.strerror}). Give a URDF file.") from error


def parse_robot(text: bytes, path: Path) -> Element:
    """Return the root element of the URDF that came from `path`."""
    # Without namespaces, since URDFs use prefixes such as drake: that they never declare.
    builder = TreeBuilder()
    parser = ParserCreate()
    parser.StartElementHandler = builder.start
    parser.EndElementHandler = builder.end
    try:
        parser.Parse(text.lstrip(), True)  # PyBullet allows a blank first line
        robot = builder.close()
    except (ExpatError, LookupError, ValueError) as error:
        refuse_leftovers(text, path)
        raise InputError(f"Cannot read {path} ({error}). Give a URDF file.") from error
    if any("xacro" in element.tag for element in robot.iter()):
        raise InputError(f"{path} still has macros. Expand it first: xacro FILE > robot.urdf")
    return robot


def numbers(element: Element | None, key: str, default: str, *counts: int) -> Array:
    """Return the numbers in an attribute; raise `ValueError` unless they are finite.

    There must be one of `counts` of them, or else as many as in `default`.
    """
    text = default if element is None else element.get(key, default)
    counts = counts or (len(default.split()),)
    with suppress(ValueError):
        values = np.array(text.split(), float)
        if len(values) in counts and np.isfinite(values).all():
            return values
    wanted = "a finite number" if counts == (1,) else f"{counts[0]} finite numbers"
    raise ValueError(f'{key}="{text}" is not {wanted}')


def origin_of(element: Element) -> Array:
    """Return the transform, (4, 4), of an element's `origin`."""
    origin = element.find("origin")
    rotation = euler2mat(*numbers(origin, "rpy", "0 0 0"))
    return rigid_transform(rotation, numbers(origin, "xyz", "0 0 0"))


def mesh_path(urdf: Path, geometry: Element, packages: tuple[str, ...] = ()) -> Path:
    """Find a mesh in its package or, as PyBullet does, beside the URDF or up to two folders above.

    `packages` are further folders in which to look for the package. Its own may have been renamed.
    """
    uri = geometry.get("filename", "").replace("\\", "/").strip()
    name = uri.rpartition("://")[2].strip()
    above = list(Path(os.path.normpath(urdf.absolute())).parents)[:3]
    places = [folder / each for each in (name, unquote(name)) for folder in above]
    expected = places[0]
    remedy = ""
    if match := _IN_PACKAGE.fullmatch(uri):
        package, inside = match.groups()
        if folder := find_package(package, urdf, packages):
            expected = folder / inside
            places.insert(0 if uri.startswith("package:") else len(places), expected)
        else:
            remedy = package_remedy(package, urdf, packages)
        places += [folder / inside for folder in above]
    for place in places:
        with suppress(OSError):  # such as a name that is too long
            if place.is_file():
                return place
    with suppress(OSError):
        there = next(folder for folder in expected.parents if folder.is_dir())
        names = sorted(each.name for each in there.iterdir())[:30]
        remedy = remedy or f"{there} holds: {', '.join(names) or 'nothing'}."
    raise InputError(f"{urdf} names the mesh {name}, which is not there. {remedy}".strip())


def collision_mesh(
    urdf: Path, geometry: Element, *, hull: bool, packages: tuple[str, ...] = ()
) -> Any:
    """Return, as a Trimesh in its own frame, a simple shape, or a mesh or its `hull`."""
    try:
        if geometry.tag == "mesh":
            mesh = read_mesh(mesh_path(urdf, geometry, packages))
            points = mesh.vertices * numbers(geometry, "scale", "1", 3, 1)
            if hull:
                return trimesh.convex.convex_hull(points)
            return trimesh.Trimesh(points, mesh.faces)
        if geometry.tag == "box":
            return trimesh.creation.box(numbers(geometry, "size", "", 3))
        (radius,) = numbers(geometry, "radius", "", 1)
        if geometry.tag == "sphere":
            return trimesh.creation.icosphere(subdivisions=2, radius=radius)
        (length,) = numbers(geometry, "length", "", 1)
        if geometry.tag == "capsule":
            return trimesh.creation.capsule(length, radius, count=(16, 16))
        return trimesh.creation.cylinder(radius, length, sections=16)
    except (KeyError, ValueError, ImportError, RuntimeError, IndexError) as error:
        raise InputError(
            f"{urdf} has a {geometry.tag} that cannot be read ({error}). "
            "Use meshes, boxes, cylinders, capsules and spheres."
        ) from error
