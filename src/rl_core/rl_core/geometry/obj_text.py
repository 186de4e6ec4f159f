"""Writes the OBJ that Assimp gets. It would skip a faulty line, and return another shape."""

import math
import re
from contextlib import suppress
from pathlib import Path

from rl_core.contracts.errors import InputError
from rl_core.geometry.ply_rows import Row

MATERIALS_FILE = "materials.mtl"
NO_MATERIAL = "DefaultMaterial"  # Assimp's name
_MAX_MATERIALS_BYTES = 4 << 20
_VERTEX = re.compile(rb"^v (\S+) (\S+) (\S+)", re.MULTILINE)
_ENLARGED_EXPONENT = 16  # of two, for the largest coordinate


def plain_obj(path: Path, content: bytes) -> tuple[bytes, bytes]:
    """Return an OBJ of only surfaces and their colours, and the `MATERIALS_FILE` that it names.

    Both are empty if there are no faces.
    """
    lines = [f"mtllib {MATERIALS_FILE}", f"usemtl {NO_MATERIAL}"]
    materials: list[str] = []
    vertices = 0
    uvs = 0
    for number, line in enumerate(_lines(content), start=1):
        keyword, *fields = line.partition("#")[0].split() or [""]
        try:
            if keyword == "v":
                if len(fields) < 3:
                    raise ValueError("a vertex needs three numbers")
                kept = fields[: 6 if len(fields) >= 6 else 3]  # with its colour
                lines.append(" ".join(["v", *(str(float(field)) for field in kept)]))
                vertices += 1
            elif keyword == "vt":
                lines.append("vt {} {}".format(*map(float, [*fields, "0", "0"][:2])))
                uvs += 1
            elif keyword == "f" and len(fields) >= 3:
                lines.append(" ".join(["f", *(_corner(each, vertices, uvs) for each in fields)]))
            elif keyword == "mtllib":
                materials += _material_lines(path.parent, fields)
            elif keyword == "usemtl":
                name = " ".join(line.split()[1:])
                lines.append(f"usemtl {name if f'newmtl {name}' in materials else NO_MATERIAL}")
        except ValueError as error:
            raise InputError(
                f"{path}, line {number}: {error}. Mend that line, or export the mesh again."
            ) from error
    if not any(line.startswith("f ") for line in lines):
        return b"", b""
    return "\n".join([*lines, ""]).encode(), "\n".join([*materials, ""]).encode()


def obj_from_rows(vertices: list[Row], faces: list[Row]) -> bytes:
    """Return a PLY's polygons and colours as an OBJ, which is empty if there are no faces."""
    lines = []
    places = [f"v {row['x']} {row['y']} {row['z']}" for row in vertices]
    colors = list(map(_color, vertices))
    for face in faces:
        corners = face.get("vertex_indices") or face.get("vertex_index", ())
        if len(corners) < 3:
            continue
        if not 0 <= min(corners) <= max(corners) < len(vertices):
            raise ValueError("a face names a vertex that is not there")
        color = _color(face)
        lines += [places[corner] + (color or colors[corner]) for corner in corners]
        lines.append(" ".join(["f", *map(str, range(-len(corners), 0))]))
    return "".join(f"{line}\n" for line in lines).encode()


def enlarged(obj: bytes) -> tuple[bytes, float]:
    """Return an OBJ of this module's at a size that Assimp cuts up whole, and the factor.

    From a face with over four corners, Assimp drops the triangles below a fixed area, which is
    some square millimetres in a file of metres. A power of two costs no precision.
    """
    if not re.search(rb"\nf(?: \S+){5}", obj):
        return obj, 1.0
    largest = max(abs(float(each)) for vertex in _VERTEX.findall(obj) for each in vertex)
    scale = 2.0 ** (_ENLARGED_EXPONENT - math.frexp(largest)[1])

    def scaled(vertex: re.Match[bytes]) -> bytes:
        return b"v %r %r %r" % tuple(scale * float(each) for each in vertex.groups())

    return _VERTEX.sub(scaled, obj), scale


def _color(row: Row) -> str:
    if "red" not in row:
        return ""
    white = 1 if isinstance(row["red"], float) else 255
    return "".join(f" {row[name] / white:.4f}" for name in ("red", "green", "blue"))


def _lines(content: bytes) -> list[str]:
    joined = b"\n".join(content.splitlines()).replace(b"\\\n", b" ")
    return joined.decode("utf-8-sig", "replace").split("\n")


def _corner(corner: str, vertices: int, uvs: int) -> str:
    """Return a face's corner with absolute indices, and without its normal."""
    vertex, uv, *_ = (int(index or 0) for index in f"{corner}/".split("/"))
    if not 1 <= abs(vertex) <= vertices:
        raise ValueError(f"there is no vertex {vertex} before it")
    text = str(vertex % (vertices + 1))
    return f"{text}/{uv % (uvs + 1)}" if 1 <= abs(uv) <= uvs else text


def _material_lines(folder: Path, names: list[str]) -> list[str]:
    """Return the colours in several files, or in one whose name has spaces. They may be lost."""
    lines = []
    for name in dict.fromkeys([" ".join(names), *names]):
        path = folder / name.replace("\\", "/")
        with suppress(OSError):
            if path.is_file() and path.stat().st_size <= _MAX_MATERIALS_BYTES:
                lines += [" ".join(line.split()) for line in _lines(path.read_bytes())]
    return [line for line in lines if line.lower().startswith(("newmtl ", "kd ", "map_kd "))]
