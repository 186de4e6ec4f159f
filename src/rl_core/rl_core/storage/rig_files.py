"""Reads rig files, and writes measurements into them without losing what their owner typed."""

import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap

from rl_core.contracts.config_files import Layer, build_config, file_layer, text_layer
from rl_core.contracts.errors import InputError
from rl_core.contracts.rig_file import RigFile
from rl_core.geometry.kinematics import Kinematics
from rl_core.geometry.urdf import load_chain
from rl_core.storage.files import write_atomically


def driver_joints(rig: RigFile, arm: str) -> list[str]:
    """Return the names that an arm's driver gives its joints, base first."""
    driver = rig.drivers.arms[arm]
    return [driver.prefix + name for name in driver.joints or load_chain(rig.arms[arm]).names]


def read_rig(path: Path) -> RigFile:
    """Read a rig file. A URDF's path is relative to it."""
    rig = build_config(RigFile, {}, [file_layer(path)])
    arms = {
        name: arm.model_copy(update={"model": str(path.parent.absolute() / arm.model)})
        for name, arm in rig.arms.items()
        if arm.model.lower().endswith((".urdf", ".xacro"))
    }
    rig = rig.model_copy(update={"arms": rig.arms | arms})
    published = []
    for name, arm in rig.arms.items():
        count, names = len(Kinematics(arm).home), driver_joints(rig, name)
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
    rig = read_rig(path)
    settings = {k: v for k, v in rig.settings.get(task, {}).items() if with_policy or k != "policy"}
    return [
        Layer(f"{path}, under settings.{task}", settings),
        Layer(str(path), {"rig": rig.geometry.model_dump(mode="json")}, stored=True),
    ]


def update_rig(path: Path, changes: Mapping[tuple[str, ...], Any]) -> None:
    """Set the values at the given keys. Comments and order are kept."""
    yaml, text = YAML(), io.StringIO()
    yaml.preserve_quotes, yaml.default_flow_style, yaml.width = True, None, 100
    document = yaml.load(path.read_bytes())
    for (*parents, key), value in changes.items():
        section = document
        for parent in parents:
            # A copy, since an anchor may share the section with another camera.
            child = (section.get(parent) or CommentedMap()).copy()
            child.yaml_set_anchor(None)
            section[parent] = child
            section = child
        section[key] = value
    yaml.dump(document, text)
    build_config(RigFile, {}, [text_layer(text.getvalue(), str(path))])
    write_atomically(path.resolve(), text.getvalue().encode())
