"""Places all that a Gazebo world or model shows: its includes, nested models, frames and state."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree.ElementTree import Element, fromstring

import numpy as np
from transforms3d.euler import euler2mat
from transforms3d.quaternions import quat2mat

from rl_core.contracts.data import Array
from rl_core.contracts.errors import InputError
from rl_core.geometry.mesh_files import Piece
from rl_core.geometry.poses import rigid_transform
from rl_tasks.navigation.assets.sdf_files import (
    ResourceFinder,
    is_true,
    model_file,
    numbers_of,
    read_xml,
    text_of,
)
from rl_tasks.navigation.assets.sdf_shapes import ShapeReader

MAX_TRIANGLES = 4_000_000
_MAX_MODELS = 20_000
_DEEPEST = 20  # models within models, or frames relative to frames
_LISTED = 40  # missing names in a message
_GROUND = (
    "<model name='ground_plane'><link name='link'><visual name='visual'><geometry><plane>"
    "<size>400 400</size></plane></geometry></visual></link></model>"
)
# Gazebo brings these two with it.
_BUILT_IN = {"sun": "<model name='sun'/>", "ground_plane": _GROUND, "ground plane": _GROUND}


@dataclass
class _Frame:
    """A world, a model, a link, a joint or a frame."""

    element: Element
    file: Path
    name: str
    parent: "_Frame | None"
    pose: Element | None  # its own, or that of the include that brought it
    placed_by: str = ""  # the frame within it that the pose is of
    is_merged: bool = False  # its children go by their own names in its parent
    children: list["_Frame"] = field(default_factory=list)

    def named(self, name: str) -> "_Frame":
        """Return the frame that a pose within this one refers to."""
        if name in ("", "__model__"):
            return self
        if name == "world":
            return self.parent.named(name) if self.parent else self
        for child in self.children:
            if name == child.name or name.startswith(f"{child.name}::"):
                return child.named(name[len(child.name) + 2 :])
            if child.is_merged:
                with suppress(ValueError):
                    return child.named(name)
        raise ValueError(f"there is no frame {name!r} in {self.name!r}. Correct that pose")


def _matrix(pose: Element | None) -> Array:
    """Return the (4, 4) transform of a <pose>."""
    if pose is None:
        return np.eye(4)
    if pose.get("rotation_format") == "quat_xyzw":
        values = numbers_of(pose, ".", "0 0 0 0 0 0 1")
        return rigid_transform(quat2mat(values[[6, 3, 4, 5]]), values[:3])
    values = numbers_of(pose, ".", "0 0 0 0 0 0")
    angles = np.radians(values[3:]) if is_true(pose.get("degrees")) else values[3:]
    return rigid_transform(euler2mat(*angles), values[:3])


def _reference(pose: Element | None) -> str:
    return "" if pose is None else pose.get("relative_to", "")


def _in_scope(frame: _Frame, scope: _Frame, depth: int = 0) -> Array:
    """Return a frame's pose, (4, 4), in that of a model or a world which holds it."""
    if frame is scope or frame.parent is None:
        return np.eye(4)
    if depth > 3 * _DEEPEST:
        raise ValueError(f"the pose of {frame.name!r} is relative to itself. Correct relative_to")
    element = frame.element
    default = text_of(element, "child") if element.tag == "joint" else element.get("attached_to")
    reference = frame.parent.named(_reference(frame.pose) or default or "")
    pose = _in_scope(reference, scope, depth + 1) @ _matrix(frame.pose)
    if frame.placed_by:
        pose = pose @ np.linalg.inv(_in_scope(frame.named(frame.placed_by), frame, depth + 1))
    return np.asarray(pose)


class _WorldReader:
    def __init__(self, path: Path, assets: Path | None) -> None:
        self.finder = ResourceFinder(path, assets)
        self.shapes = ShapeReader(self.finder)
        self.file = path  # that is being read, for messages
        self.replaced: set[str] = set()  # the URIs of lost meshes, for which collisions stand in
        self._roots: dict[Path, Element] = {}
        self._models = 0

    def fill(self, frame: _Frame, depth: int = 0) -> None:
        """Give a world or a model its children, and those theirs."""
        self._models += 1
        if depth > _DEEPEST or self._models > _MAX_MODELS:
            raise ValueError(f"it includes itself, or over {_MAX_MODELS:,} models. Remove some")
        for element in frame.element:
            child = None
            if element.tag == "include":
                child = self._included(element, frame)
            elif element.tag in ("model", "link", "joint", "frame"):
                name, pose = element.get("name", ""), element.find("pose")
                placed_by = element.get("placement_frame", "")
                child = _Frame(element, frame.file, name, frame, pose, placed_by)
            elif element.tag in ("actor", "population", "road"):
                self.shapes.unread.add(element.tag)
            if child:
                frame.children.append(child)
                if child.element.tag == "model":
                    self.fill(child, depth + 1)

    def _included(self, include: Element, parent: _Frame) -> _Frame | None:
        uri = text_of(include, "uri", "(no uri)").rstrip("/")
        built_in = _BUILT_IN.get(uri.rpartition("/")[2].lower().replace("%20", " "))
        file = parent.file
        model: Element | None
        if built_in and not self.finder.find(uri, file, model=True):
            model = fromstring(built_in)
        elif found := self.finder.require(uri, file, model=True):
            file = model_file(found)
            if file not in self._roots:
                self._roots[file] = read_xml(file)
            model = self._roots[file].find("model")
            if model is None and self._roots[file].find("light") is None:
                self.shapes.unread.add(f"what {file} holds")
        else:
            return None
        if model is None:
            return None
        name = text_of(include, "name", model.get("name", ""))
        pose = include.find("pose") if include.find("pose") is not None else model.find("pose")
        placed_by = text_of(include, "placement_frame", model.get("placement_frame", ""))
        return _Frame(model, file, name, parent, pose, placed_by, is_true(include.get("merge")))

    def pieces(
        self, model: _Frame, world: _Frame, moved: Array, state: Element | None
    ) -> Iterator[Piece]:
        """Yield what a world or a model shows. A saved `state` holds poses in the world's frame."""
        for child in model.children:
            if child.element.tag not in ("model", "link"):
                continue
            self.file = model.file
            entries = [] if state is None else state.findall(child.element.tag)
            saved = next((each for each in entries if each.get("name") == child.name), None)
            pose = _in_scope(child, world)
            shift = moved  # from where the file puts it to where the state does
            if saved is not None and saved.find("pose") is not None:
                shift = _matrix(saved.find("pose")) @ np.linalg.inv(pose)
            if child.element.tag == "model":
                yield from self.pieces(child, world, shift, saved)
                continue
            scale = np.ones(3) if state is None else numbers_of(state, "scale", "1 1 1")
            for visual in self._shown(child):
                if numbers_of(visual, "transparency", "0")[0] < 1:
                    own = visual.find("pose")
                    name = _reference(own)
                    base = _in_scope(model.named(name), world) if name else pose
                    placed = shift @ base @ _matrix(own) @ np.diag([*scale, 1])
                    yield from (
                        each.moved(placed) for each in self.shapes.pieces(visual, child.file)
                    )

    def _shown(self, link: _Frame) -> list[Element]:
        """Return a link's visuals or, if it has none or one of them is lost, its collisions."""
        visuals, collisions = link.element.findall("visual"), link.element.findall("collision")
        uris = [text_of(each, ".") for each in link.element.iterfind("visual/geometry/mesh/uri")]
        lost = [uri for uri in uris if not self.finder.find(uri, link.file)]
        if collisions and (lost or not visuals):
            self.replaced.update(lost)
            return collisions
        return visuals


def read_sdf(path: Path, assets: Path | None, skip_missing: bool) -> tuple[list[Piece], list[str]]:
    """Return a world's triangles, in metres in its frame, and notes on what was left out."""
    root = read_xml(path)
    if root.tag not in ("sdf", "gazebo"):
        raise InputError(f"{path} holds <{root.tag}>, and not <sdf>. Give a Gazebo world or model.")
    element = root.find("world")
    if element is None:  # a building alone, which Gazebo would put on its ground
        element = root
        element.append(fromstring(_GROUND))
    world = _Frame(element, path, "world", None, None)
    reader = _WorldReader(path, assets)
    pieces = []
    count = 0
    try:
        reader.fill(world)
        deleted = {text_of(each, ".") for each in element.iterfind("state/deletions/name")}
        world.children = [child for child in world.children if child.name not in deleted]
        for piece in reader.pieces(world, world, np.eye(4), element.find("state")):
            pieces.append(piece)
            if (count := count + len(piece.triangles)) > MAX_TRIANGLES:
                raise InputError(f"{path} has over {MAX_TRIANGLES:,} triangles. Remove models.")
    except ValueError as error:
        raise InputError(f"In {reader.file}, {error}.") from error
    notes = []
    if missing := list(dict.fromkeys(reader.finder.missing)):
        more = f" and {len(missing) - _LISTED} more" if len(missing) > _LISTED else ""
        lack = f"{path} needs {', '.join(missing[:_LISTED])}{more}, which could not be found"
        if not skip_missing:
            raise InputError(
                f"{lack}. Searched: {', '.join(map(str, reader.finder.folders))}. Give the folder "
                "that holds the models with --assets, or set world.skip_missing=true."
            )
        notes.append(f"{lack}. The world is used without.")
    if replaced := ", ".join(sorted(reader.replaced)):
        notes.append(f"These meshes are missing, and their collision shapes stand in: {replaced}.")
    if unread := sorted(reader.shapes.unread):
        notes.append(f"In {path}, these cannot be read, and are left out: {', '.join(unread)}.")
    return pieces, notes
