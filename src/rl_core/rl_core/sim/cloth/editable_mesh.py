"""A triangle mesh whose edges can be split, collapsed and flipped.

Garment files wind their panels either way and sew three layers to one edge, so unlike a half-edge
structure this one assumes neither an orientation nor a manifold.
"""

from collections.abc import Iterable, Sequence
from itertools import count
from math import dist, hypot, sqrt

Point = Sequence[float]
Face = tuple[int, ...]

MIN_NORMAL_COSINE = 0.2  # an edit that turns a face further than this folds the surface


def _normal(a: Point, b: Point, c: Point) -> Point:
    ux, uy, uz = b[0] - a[0], b[1] - a[1], b[2] - a[2]
    vx, vy, vz = c[0] - a[0], c[1] - a[1], c[2] - a[2]
    return uy * vz - uz * vy, uz * vx - ux * vz, ux * vy - uy * vx


def _agree(m: Point, n: Point) -> bool:
    """Whether two normals point the same way. A face without area agrees with any."""
    scale = hypot(*m) * hypot(*n)
    return scale < 1e-20 or m[0] * n[0] + m[1] * n[1] + m[2] * n[2] > MIN_NORMAL_COSINE * scale


def _quality(a: Point, b: Point, c: Point) -> float:
    """Return 1 for an equilateral triangle, and 0 for a flat one."""
    squares = dist(a, b) ** 2 + dist(b, c) ** 2 + dist(c, a) ** 2
    return 2 * sqrt(3) * hypot(*_normal(a, b, c)) / (squares + 1e-30)


def _replaced(face: Face, old: int, new: int) -> Face:
    return tuple([new if vertex == old else vertex for vertex in face])


class EditableMesh:
    """A mesh whose edits keep its topology and its outline (hems, seams and folds)."""

    def __init__(
        self,
        points: list[Point],
        faces: Iterable[Face],
        outline: Iterable[Sequence[int]],
        corners: Iterable[int],
    ) -> None:
        self.points = points  # a collapsed vertex keeps its place in this list
        self.faces: dict[int, Face] = {}
        self.corners = set(corners)
        self.outline: list[set[int]] = [set() for _ in points]  # each vertex's neighbours on it
        self._faces_at: list[set[int]] = [set() for _ in points]
        self._face_ids = count()
        for face in faces:
            self._add_face(face)
        for a, b in outline:
            self._add_outline_edge(a, b)

    def length(self, a: int, b: int) -> float:
        """Return the distance between two vertices."""
        return dist(self.points[a], self.points[b])

    def split(self, a: int, b: int) -> None:
        """Put a vertex in the middle of an edge."""
        middle = len(self.points)
        self.points.append(self._midpoint(a, b))
        self._faces_at.append(set())
        self.outline.append(set())
        for face_id in sorted(self._faces_at[a] & self._faces_at[b]):
            face = self._remove_face(face_id)
            self._add_face(_replaced(face, a, middle))
            self._add_face(_replaced(face, b, middle))
        if b in self.outline[a]:
            self._remove_outline_edge(a, b)
            self._add_outline_edge(a, middle)
            self._add_outline_edge(b, middle)

    def collapse(self, a: int, b: int, max_length: float, merge_corners: bool) -> None:
        """Merge an edge's ends, unless that harms the shape or makes an edge over `max_length`."""
        shared = self._faces_at[a] & self._faces_at[b]
        if not shared:
            return
        if self._rank(a) > self._rank(b):
            a, b = b, a
        if self.outline[a] and b not in self.outline[a]:
            return  # it would pinch a strap
        if a in self.corners and not merge_corners:
            return
        ring_a = self._ring(a)
        ring_b = self._ring(b)
        opposite = {vertex for face_id in shared for vertex in self.faces[face_id]}
        if ring_a & ring_b != opposite or self.outline[a] & self.outline[b]:
            return  # it would close a sleeve or a hole
        if len(ring_a | ring_b) == len(opposite):
            return  # nothing would be left but a flap
        if self._rank(a) == self._rank(b):
            target = self._midpoint(a, b)
            moved = [a, b]
            ring = ring_a | ring_b
        else:
            target = self.points[b]
            moved = [a]
            ring = ring_a
        if any(dist(target, self.points[vertex]) > max_length for vertex in ring):
            return
        if any(self._folds(vertex, target, shared) for vertex in moved):
            return
        self.points[b] = target
        for face_id in sorted(self._faces_at[a]):
            face = self._remove_face(face_id)
            if face_id not in shared:
                self._add_face(_replaced(face, a, b))
        for neighbour in self.outline[a]:
            self.outline[neighbour].remove(a)
            if neighbour != b:
                self._add_outline_edge(neighbour, b)
        self.outline[a] = set()

    def clear_outline_triangle(self, a: int, b: int) -> None:
        """Where the outline rings a single triangle at this edge, cut the flap or fill the hole."""
        thirds = self.outline[a] & self.outline[b]
        if b not in self.outline[a] or not thirds:
            return
        c = min(thirds)
        sides = ((a, b), (b, c), (c, a))
        flaps = self._faces_at[a] & self._faces_at[b] & self._faces_at[c]
        counts = [len(self._faces_at[p] & self._faces_at[q]) for p, q in sides]
        if flaps and min(len(self._faces_at[a]), len(self._faces_at[b])) == 1 < max(counts):
            self._remove_face(min(flaps))
        elif not flaps and max(counts) == 1:
            self._add_face((a, b, c))
        else:
            return
        for p, q in sides:
            if len(self._faces_at[p] & self._faces_at[q]) in (0, 2):
                self._remove_outline_edge(p, q)
        self.corners -= {vertex for vertex in (a, b, c) if not self.outline[vertex]}

    def flip(self, a: int, b: int) -> None:
        """Swap an edge for the other diagonal of its two faces, if that makes the worse better."""
        shared = sorted(self._faces_at[a] & self._faces_at[b])
        if len(shared) != 2 or b in self.outline[a]:
            return
        c, d = (sum(self.faces[face_id]) - a - b for face_id in shared)
        if self._faces_at[c] & self._faces_at[d]:
            return
        pa, pb, pc, pd = (self.points[vertex] for vertex in (a, b, c, d))
        before = min(_quality(pa, pb, pc), _quality(pa, pb, pd))
        after = min(_quality(pa, pd, pc), _quality(pb, pc, pd))
        if after > before + 1e-6 and _agree(_normal(pa, pd, pc), _normal(pb, pc, pd)):
            face = self._remove_face(shared[0])
            self._remove_face(shared[1])
            self._add_face(_replaced(face, a, d))
            self._add_face(_replaced(face, b, d))

    def _rank(self, vertex: int) -> int:
        """Of an edge's two ends, the one of higher rank stays where it is."""
        return bool(self.outline[vertex]) + (vertex in self.corners)

    def _ring(self, vertex: int) -> set[int]:
        return {other for face_id in self._faces_at[vertex] for other in self.faces[face_id]}

    def _folds(self, vertex: int, target: Point, vanishing: set[int]) -> bool:
        for face_id in self._faces_at[vertex] - vanishing:
            p, q = [self.points[other] for other in self.faces[face_id] if other != vertex]
            if not _agree(_normal(self.points[vertex], p, q), _normal(target, p, q)):
                return True
        return False

    def _midpoint(self, a: int, b: int) -> Point:
        return [(p + q) / 2 for p, q in zip(self.points[a], self.points[b], strict=True)]

    def _add_outline_edge(self, a: int, b: int) -> None:
        self.outline[a].add(b)
        self.outline[b].add(a)

    def _remove_outline_edge(self, a: int, b: int) -> None:
        self.outline[a].remove(b)
        self.outline[b].remove(a)

    def _add_face(self, face: Face) -> None:
        face_id = next(self._face_ids)
        self.faces[face_id] = face
        for vertex in face:
            self._faces_at[vertex].add(face_id)

    def _remove_face(self, face_id: int) -> Face:
        face = self.faces.pop(face_id)
        for vertex in face:
            self._faces_at[vertex].remove(face_id)
        return face
