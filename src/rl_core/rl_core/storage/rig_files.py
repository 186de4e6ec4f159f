"""Reads rig files, and writes measurements into them without losing what their owner typed."""

import io
import os
import re
from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.reader import Reader

from rl_core.config.base_rig import BaseRig
from rl_core.config.layers import Layer, build_config, file_layer, text_layer
from rl_core.config.rig import Rig, is_file_name
from rl_core.config.rig_file import RigFile
from rl_core.contracts.errors import InputError
from rl_core.geometry.chain import load_chain
from rl_core.geometry.kinematics import Kinematics, joint_names
from rl_core.geometry.obstacles import obstacle_mesh
from rl_core.storage.files import atomic_file

# What ruamel.yaml would drop: a byte order mark, and a `---` with the comments above it.
_HEAD = re.compile(r"\A(\ufeff?(?:(?: *(?:#.*)?\n)*--- *(?:#.*)?\n)?)")


def driver_joints(rig: RigFile, arm: str) -> list[str]:
    """Return the names that an arm's driver gives its joints, base first."""
    driver = rig.drivers.arms[arm]
    return [driver.prefix + name for name in driver.joints or load_chain(rig.arms[arm]).names]


def is_base_rig(path: Path) -> bool:
    """Return whether a rig file is of a mobile base, and not of a workcell with arms."""
    return "base" in file_layer(path).values


def read_base_rig(path: Path) -> BaseRig:
    """Read a mobile base's rig file."""
    if not is_base_rig(path):
        raise InputError(f"{path} has no `base`. Copy config/rigs/mobile_base.yaml.")
    return build_config(BaseRig, {}, [file_layer(path)])


def _with_full_paths(rig: RigFile, folder: Path) -> RigFile:
    """Return a rig whose files are found from anywhere, and not only from `folder`."""

    def full(name: str) -> str:
        return str(folder / os.path.expanduser(name))  # noqa: PTH111

    def located(part: Any) -> Any:
        has_file = part and part.model and is_file_name(part.model)
        return part.model_copy(update={"model": full(part.model)}) if has_file else part

    arms = {
        name: located(arm).model_copy(
            update={"packages": tuple(map(full, arm.packages)), "hand": located(arm.hand)}
        )
        for name, arm in rig.arms.items()
    }
    obstacles = {
        name: each.model_copy(update={"mesh": each.mesh and full(each.mesh)})
        for name, each in rig.obstacles.items()
    }
    return rig.model_copy(update={"arms": arms, "obstacles": obstacles})


def without_drivers(rig: RigFile) -> Rig:
    """Return the part of a rig file that a task's config has."""
    names = [joint for arm in sorted(rig.arms) for joint in driver_joints(rig, arm)]
    ranges = rig.safety.joint_ranges
    ours = zip(names, joint_names(rig), strict=True)
    renamed = {name: ranges[joint] for joint, name in ours if joint in ranges}
    fields = {name: getattr(rig, name) for name in Rig.model_fields}
    return Rig.model_validate(
        fields | {"safety": rig.safety.model_copy(update={"joint_ranges": renamed})}
    )


def read_rig(path: Path) -> RigFile:
    """Read a rig file. The paths in it are relative to it."""
    if is_base_rig(path):
        raise InputError(f"{path} is a mobile base's rig, and this needs one with arms.")
    rig = _with_full_paths(build_config(RigFile, {}, [file_layer(path)]), path.parent.absolute())
    for obstacle in rig.obstacles.values():
        obstacle_mesh(obstacle)
    published = []
    for name, arm in rig.arms.items():
        count = len(Kinematics(arm).home)
        names = driver_joints(rig, name)
        if len(names) != count:
            raise InputError(f"{path}: drivers.arms.{name}.joints must name {count} joints.")
        published += [(rig.drivers.arms[name].joint_states, joint) for joint in names]
    if len(set(published)) < len(published):
        raise InputError(
            f"{path}: two joints have one name on one topic. Give each arm its `prefix`, or a "
            "`joint_states` topic of its own."
        )
    if unknown := rig.safety.joint_ranges.keys() - {joint for _, joint in published}:
        raise InputError(
            f"{path}: safety.joint_ranges names no joint with {unknown.pop()!r}. "
            f"Choose from: {', '.join(joint for _, joint in published)}."
        )
    return rig


def rig_layers(path: Path, task: str, *, with_policy: bool) -> list[Layer]:
    """Return what a rig file changes in a task's config."""
    rig = read_base_rig(path) if is_base_rig(path) else read_rig(path)
    settings = dict(rig.settings.get(task, {}))
    if not with_policy:
        settings.pop("policy", None)
    if isinstance(rig, BaseRig):
        body = {"robot": {"radius": rig.base.radius, "height": rig.base.obstacle_heights[1]}}
    else:
        body = {"rig": without_drivers(rig).model_dump(mode="json")}
    return [Layer(f"{path}, under settings.{task}", settings), Layer(str(path), body, stored=True)]


def check_writable(path: Path) -> None:
    """Raise `InputError` unless `update_rig` may replace a file."""
    file = path.resolve()
    if not (os.access(file, os.W_OK) and os.access(file.parent, os.W_OK)):
        raise InputError(
            f"Measurements are written to {path}, but it or its folder is read-only. "
            "Give a copy that you can change."
        )


def _merged(old: Any, new: Any) -> Any:
    """Return `old` with the leaves of `new`, since comments hang on the maps and lists."""
    if isinstance(old, CommentedMap) and isinstance(new, Mapping):
        changed = old.copy()
        items = {key: _merged(old.get(key), new[key]) for key in new}
    elif isinstance(old, CommentedSeq) and isinstance(new, list) and len(old) == len(new):
        changed = deepcopy(old)
        items = dict(enumerate(new))
    else:
        return new
    changed.yaml_set_anchor(None)  # another camera may share the original
    for key, value in items.items():
        changed[key] = value
    return changed


def update_rig(path: Path, changes: Mapping[tuple[str, ...], Any]) -> None:
    """Set the values at the given keys. Comments, order, encoding and permissions are kept."""
    check_writable(path)
    read_rig(path)  # its owner may have been editing it since the run began
    file = path.resolve()
    yaml = YAML()
    dumped = io.StringIO()
    yaml.preserve_quotes = True
    yaml.default_flow_style = None
    yaml.width = 100
    content = file.read_bytes()
    encoding = str(Reader(content).encoding)
    text = content.decode(encoding)
    _, head, body = _HEAD.split(text.replace("\r\n", "\n"))
    document = yaml.load(body)
    for keys, value in changes.items():
        nested = value
        for key in reversed(keys):
            nested = {key: nested}
        document = _merged(document, nested)
    yaml.dump(document, dumped)
    written = head + dumped.getvalue()
    if "\r\n" in text:
        written = written.replace("\n", "\r\n")
    build_config(RigFile, {}, [text_layer(written, str(path))])
    with atomic_file(file) as new:
        os.fchmod(new.fileno(), file.stat().st_mode)
        new.write(written.encode(encoding))
