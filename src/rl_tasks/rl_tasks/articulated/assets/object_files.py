"""Reads a user's URDF as an articulated object, mending what such files commonly get wrong."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from pydantic import BaseModel, FiniteFloat, TypeAdapter, ValidationError
from transforms3d.euler import euler2mat

from rl_core.config.pasted_text import refuse_leftovers
from rl_core.contracts.data import Pose
from rl_core.contracts.errors import InputError
from rl_core.geometry.poses import matrix_from_pose
from rl_core.perception.input_files import read_input
from rl_tasks.articulated.assets.link_tree import LinkTree
from rl_tasks.articulated.assets.object_fitting import fitted, with_usable_limits
from rl_tasks.articulated.assets.objects import ArticulatedObject

PARTNET_FILE = "mobility.urdf"
_PARTNET_FRONT = (-1, 0, 0)
_META_FILE = "object_meta_info.json"  # UMPNet's
_IN_VIEW = (0.05, 1.0)  # metres, of the longest side

Content = TypeVar("Content")


class _Meta(BaseModel):
    orientation: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat] = (0, 0, 0, 1)
    moveable_link: list[str] | dict[str, Any] | None = None


def read_json(path: Path, form: TypeAdapter[Content], example: str) -> Content:
    """Return what a JSON file holds, or raise `InputError` if it has another form."""
    content = read_input(path, "file", 16)
    try:
        return form.validate_python(json.loads(content))
    except ValidationError as error:
        fault = error.errors()[0]
        where = "/".join(map(str, fault["loc"])) or "the top"
        raise InputError(f"{path}, at {where}: {fault['msg']}. Write it as {example}.") from error
    except (ValueError, RecursionError) as error:
        refuse_leftovers(content, path)
        raise InputError(f"{path} is not JSON ({error}). Write it as {example}.") from error


@lru_cache(maxsize=8)  # of at most 60 MB each
def read_object(path: Path, size: float | None, up: str) -> tuple[ArticulatedObject, Sequence[str]]:
    """Return the object, upright, scaled and facing -x, and what was mended."""
    meta = _Meta()
    if (beside := path.parent / _META_FILE).is_file():
        example = '{"orientation": [0, 0, 0, 1], "moveable_link": ["link_0"]}'
        meta = read_json(beside, TypeAdapter(_Meta), example)
    tree = LinkTree(path, meta.moveable_link)
    thing = tree.thing
    notes = tree.notes
    joints = [with_usable_limits(thing, number) for number in range(len(thing.joints))]
    for name, given, kept in zip(tree.joint_names, thing.joints, joints, strict=True):
        if kept is not given:
            limited = np.isfinite((given.lower, given.upper)).any()
            was = f"runs from {given.lower:g} to {given.upper:g}" if limited else "has no limits"
            notes.append(
                f"the joint {name!r} {was}, and is kept from {kept.lower:.3g} to {kept.upper:.3g}"
            )
    upright = matrix_from_pose(Pose((0, 0, 0), meta.orientation))
    if up == "y":
        upright[:3, :3] = euler2mat(np.pi / 2, 0, 0) @ upright[:3, :3]
    is_partnet = path.name == PARTNET_FILE
    name = path.absolute().parent.name if is_partnet else path.stem
    front = upright[:3, :3] @ _PARTNET_FRONT if is_partnet else None
    thing = fitted(replace(thing, name=name, joints=joints).moved(upright), size, front)
    longest = np.ptp(thing.bounds, axis=0).max()
    if size is None and not _IN_VIEW[0] <= longest <= _IN_VIEW[1]:
        notes.append(f"it is {longest:.3g} m long, so it may not show well; set scene.size")
    return thing, notes
