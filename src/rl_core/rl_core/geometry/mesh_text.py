"""Checks the lines of text meshes. Assimp would skip or invent one, and return another shape."""

import re
from contextlib import suppress
from pathlib import Path

from rl_core.contracts.errors import InputError

MATERIALS_FILE = "materials.mtl"
NO_MATERIAL = "DefaultMaterial"  # Assimp's name
_MAX_MATERIALS_BYTES = 4 << 20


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


def checked_ply(content: bytes) -> bytes:
    """Return a PLY, or nothing if it has no faces; raise `ValueError` if lines are missing."""
    header, end, body = content.partition(b"end_header")
    if not end:
        raise ValueError("its header has no end")
    if not re.search(rb"element\s+(face|tristrips)\s+[1-9]", header):
        return b""
    if not re.search(rb"format\s+ascii", header):
        return content
    rows = [line for line in map(bytes.strip, body.splitlines()) if line]
    promised = sum(map(int, re.findall(rb"[\r\n]\s*element\s+\S+\s+(\d+)", header)))
    if len(rows) < promised:
        raise ValueError(f"it has {len(rows)} rows of {promised}")
    if wrong := re.search(rb"\S*[^-+.\deEnaifNAIF\s]\S*", b" ".join(rows[:promised])):
        raise ValueError(f"{wrong[0].decode(errors='replace')!r} is not a number")
    return b"\n".join([*header.splitlines(), end, *rows, b""])


def ply_from_off(content: bytes) -> bytes:
    """Return an OFF's rows under a PLY's header. Assimp drops an OFF's faces of over 9 corners."""
    text = re.sub(rb"#[^\r\n]*", b"", content)
    counts = re.match(rb"\s*[A-Z]*OFF\s*(\d+)\s+(\d+)[^\r\n]*", text)
    if not counts:
        raise ValueError("it does not start with 'OFF' and its counts")
    header = (
        b"ply\nformat ascii 1.0\n"
        b"element vertex %b\nproperty float x\nproperty float y\nproperty float z\n"
        b"element face %b\nproperty list int int vertex_indices\nend_header"
    )
    return header % counts.groups() + text[counts.end() :]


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
