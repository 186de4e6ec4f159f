"""Writes a rig file for a user's arms: the task's best design that passes the check."""

import io
import os
import tempfile
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from ruamel.yaml import YAML

from rl_core.capabilities import DesignsRigs
from rl_core.config.layers import default_settings
from rl_core.config.rig import Arm, is_file_name
from rl_core.contracts.errors import InputError
from rl_core.contracts.registry import find_task, task_names
from rl_core.control.postures import UNWOUND
from rl_core.geometry.chain import load_chain
from rl_core.runs.rigs.check import RigReport, examine_file
from rl_core.runs.rigs.makers import guess_driver
from rl_core.sim.placement import BareArm, RigDesign

_MOST_DESIGNS = 8  # that are checked
_WELL_SERVED = 0.9  # the share of the work area from which no better design is looked for


def design_rig(
    task: str, arms: Sequence[BareArm], folder: Path
) -> tuple[str, list[str], RigReport]:
    """Return the text of a rig file in `folder`, what its owner should know, and its check."""
    task_type = find_task(task)
    if not isinstance(task_type, DesignsRigs):
        able = [name for name in task_names() if isinstance(find_task(name), DesignsRigs)]
        raise InputError(f"{task} has no workcell to lay out. Choose from: {', '.join(able)}.")
    designer: DesignsRigs = find_task(task)(find_task(task).config_type())
    checked: list[tuple[RigReport, RigDesign, list[str]]] = []
    try:
        for design in islice(designer.design_rigs(arms), _MOST_DESIGNS):
            passed = [each for each in checked if not each[0].faults]
            if passed and design.settings != passed[0][1].settings:
                break  # a smaller task is no better for being served whole
            notes = [*dict.fromkeys(note for arm in arms for note in arm.notes), *design.notes]
            with tempfile.TemporaryDirectory() as scratch:
                trial = Path(scratch, "rig.yaml")
                trial.write_text(_rig_text(task, design, notes, trial.parent), "utf-8")
                (report,) = examine_file(trial, task)
            checked.append((report, design, notes))
            if not report.faults and (report.served or 1) >= _WELL_SERVED:
                break
    except InputError:
        if not checked:
            raise
    if passed := [each for each in checked if not each[0].faults]:
        report, design, notes = max(passed, key=lambda each: each[0].served or 1)
        return _rig_text(task, design, notes, folder), notes, report
    fault = checked[0][0].faults[0]
    raise InputError(
        f"No workcell was found in which {' and '.join(arm.name for arm in arms)} can do {task}. "
        f"In the best one, {fault.move} fails: {fault.detail}."
    )


def _rig_text(task: str, design: RigDesign, notes: Sequence[str], folder: Path) -> str:
    rig = design.rig
    assert rig.safety
    joints = {name: load_chain(arm).names for name, arm in rig.arms.items()}
    drivers = {
        name: guess_driver(
            arm,
            name if len(joints) > 1 else "",
            has_twin=list(joints.values()).count(joints[name]) > 1,
        )
        for name, arm in rig.arms.items()
    }
    safety = rig.safety.model_dump(mode="json", exclude_defaults=True)
    safety["max_joint_acceleration"] = min(each.max_joint_acceleration for each in drivers.values())
    for name, arm in rig.arms.items():
        chain = load_chain(arm)
        for joint in (
            k for k, is_endless in zip(chain.names, chain.continuous, strict=True) if is_endless
        ):
            joint = drivers[name].keys.get("prefix", "") + joint
            safety.setdefault("joint_ranges", {})[joint] = [-UNWOUND, UNWOUND]
    defaults = default_settings(find_task(task).config_type)
    templates = Environment(
        loader=PackageLoader(__package__, "."),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {"yaml": _inline, "block": _block}
    return templates.get_template("rig.yaml.j2").render(
        task=task,
        notes=[" ".join(note.split()) for note in notes],
        rig=rig.model_dump(mode="json", exclude_none=True),
        arms={name: _arm_fields(arm, folder) for name, arm in rig.arms.items()},
        safety=safety,
        drivers=drivers,
        settings=_changes(design.settings, defaults),
    )


def _arm_fields(arm: Arm, folder: Path) -> dict[str, Any]:
    """A file below `folder` is named from there, so that the two can be moved together."""

    def named(path: str) -> str:
        file = Path(os.path.normpath(Path(path).absolute()))
        return str(file.relative_to(folder) if file.is_relative_to(folder) else file)

    fields = arm.model_dump(mode="json")
    fields["packages"] = [named(each) for each in arm.packages]
    fields["hand"] = arm.hand and arm.hand.model_dump(mode="json", exclude_none=True)
    for part in filter(None, (fields, fields["hand"])):
        if is_file_name(part.get("model", "")):
            part["model"] = named(part["model"])
    return fields


def _changes(settings: Any, defaults: Any) -> Any:
    """Return the nested settings that differ from their defaults."""
    if not isinstance(defaults, dict):
        return settings
    changed = {key: _changes(value, defaults.get(key)) for key, value in settings.items()}
    return {key: value for key, value in changed.items() if value not in ({}, defaults.get(key))}


def _dumped(value: object, flow_style: bool | None) -> str:
    yaml = YAML(typ="safe", pure=True)
    yaml.default_flow_style = flow_style
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.width = 4096
    text = io.StringIO()
    yaml.dump(value, text)
    return text.getvalue().rstrip()


def _inline(value: object) -> str:
    return _dumped({"_": value}, True).removeprefix("{_: ")[:-1]


def _block(values: dict[str, Any], indent: int) -> str:
    """Return one key a line. Lists, and the innermost maps that are short, stay on theirs."""
    lines = []
    for key, value in values.items():
        if isinstance(value, dict) and len(key + _inline(value)) > 90 - indent:
            lines += [f"{_inline(key)}:", f"  {_block(value, indent + 2)}"]
        else:
            lines.append(f"{_inline(key)}: {_inline(value)}")
    return f"\n{' ' * indent}".join(lines)
