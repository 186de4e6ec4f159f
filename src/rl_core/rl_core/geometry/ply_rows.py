"""Reads the rows of a PLY or OFF file.

No library under a permissive licence reads them all: trimesh refuses binary faces of mixed sizes,
and Assimp misreads unknown elements, lost rows, and data whose first byte is a line feed.
"""

import re
import struct
from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any

Row = dict[str, Any]  # by property: a number, or a sequence of them
_Take = Callable[[str, int], Sequence[float]]  # the next so many numbers of a type

_BYTE_ORDERS = {"binary_little_endian": "<", "binary_big_endian": ">"}
_CODES = {
    **{"char": "b", "uchar": "B", "short": "h", "ushort": "H", "int": "i", "uint": "I"},
    **{"int8": "b", "uint8": "B", "int16": "h", "uint16": "H", "int32": "i", "uint32": "I"},
    **{"int64": "q", "uint64": "Q", "float": "f", "float32": "f", "double": "d", "float64": "d"},
}


def ply_rows(content: bytes) -> tuple[list[Row], list[Row]]:
    """Return the vertices and the faces; raise `ValueError` or `struct.error` for damage."""
    end = re.search(rb"end_header[ \t]*(\r\n|\n|\r)", content)
    if not (end and content.startswith(b"ply")):
        raise ValueError("its header does not run from 'ply' to 'end_header'")
    order = None
    elements: list[tuple[str, int, list[list[str]]]] = []
    for line in content[: end.start()].splitlines():
        keyword, *words = line.decode("latin-1").split() or [""]
        if keyword == "format":
            order = _BYTE_ORDERS.get(words[0])
        elif keyword == "element":
            elements.append((words[0], int(words[1]), []))
        elif keyword == "property":
            elements[-1][2].append(words)
    body = content[end.end() :]
    take = _binary(body, order) if order else _text(body)
    rows = {
        name: [_row(properties, take) for _ in range(count)]
        for name, count, properties in elements
        if properties
    }
    return rows.get("vertex", []), rows.get("face", [])


def _row(properties: list[list[str]], take: _Take) -> Row:
    row: Row = {}
    for *types, name in properties:
        if types[0] == "list":
            row[name] = take(types[2], int(take(types[1], 1)[0]))
        else:
            (row[name],) = take(types[0], 1)
    return row


def _binary(body: bytes, order: str) -> _Take:
    offset = 0

    def take(kind: str, count: int) -> Sequence[float]:
        nonlocal offset
        layout = f"{order}{count}{_CODES[kind]}"
        numbers = struct.unpack_from(layout, body, offset)
        offset += struct.calcsize(layout)
        return numbers

    return take


def _text(body: bytes) -> _Take:
    words = iter(body.decode("latin-1").split())

    def take(kind: str, count: int) -> Sequence[float]:
        numbers = list(map(float if _CODES[kind] in "fd" else int, islice(words, count)))
        if len(numbers) < count:
            raise ValueError("it has fewer rows than its header says")
        return numbers

    return take


def off_rows(content: bytes) -> tuple[list[Row], list[Row]]:
    """Return an OFF's vertices and faces as a PLY's. Colours are left out."""
    text = re.sub(rb"#[^\r\n]*", b"", content).strip()
    if not (start := re.match(rb"[A-Z]*OFF", text)):
        raise ValueError("it does not start with 'OFF'")
    counts, *lines = filter(None, map(bytes.split, text[start.end() :].splitlines()))
    vertices, faces = map(int, counts[:2])
    polygons = [(int(line[0]), line[1:]) for line in lines[vertices:][:faces]]
    if len(polygons) < faces or any(len(corners) < count for count, corners in polygons):
        raise ValueError("it has fewer rows than its header says")
    return (
        [dict(zip("xyz", map(float, line[:3]), strict=True)) for line in lines[:vertices]],
        [{"vertex_indices": list(map(int, corners[:count]))} for count, corners in polygons],
    )
