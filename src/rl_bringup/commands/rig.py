"""`rl rig`: write a rig file for your arms, or check one."""

import argparse
import json
import os
import re
import shlex
import sys
from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rl_bringup.rigs import report_lines
from rl_core.config.rig_names import find_rig
from rl_core.contracts.errors import InputError, unknown_choice

if TYPE_CHECKING:
    from rl_core.config.rig import ArmModel

_TOPIC = re.compile(r"(/\w+)*/?robot_description")


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser("rig", help="write a rig file for your arms, or check one")
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)
    add = actions.add_parser("new", help="lay out a workcell, and write its rig file").add_argument
    add("--task", required=True, help="cloth, push_grasp or articulated")
    add(
        "--arm",
        required=True,
        action="append",
        nargs="+",
        metavar=("MODEL[:FLANGE]", "NAME:=VALUE"),
        help="a URDF or xacro file and its arguments, a topic such as /robot_description, or "
        "ur3e, ur5e or panda; once for each arm",
    )
    add("--gripper", metavar="G", help="a URDF or xacro file (default: its own, or robotiq_2f_85)")
    add(
        "--packages",
        action="extend",
        nargs="+",
        default=[],
        metavar="DIR",
        help="further folders in which package:// and $(find) look",
    )
    add("--out", required=True, type=Path, metavar="FILE", help="the rig file, which must be new")
    add("--json", action="store_true", help="print one JSON object")
    add = actions.add_parser(
        "check", help="try a task's moves on a rig, with no robot"
    ).add_argument
    add("file", metavar="FILE", help="a rig file, or a shipped one's name")
    add("--task", help="default: those under the file's `settings`, or else all that fit")
    add("--out", type=Path, metavar="DIR", help="a new folder for the pictures (default: in runs)")
    add("--json", action="store_true", help="print one JSON object")


def run(args: argparse.Namespace) -> int:
    from rl_core.runs.display import stdout_to_stderr

    with stdout_to_stderr():
        result, lines = _new(args) if args.action == "new" else _check(args)
    print(json.dumps(result, allow_nan=False) if args.json else "\n".join(lines))
    return int(bool(result.get("faults")))


def _new(args: argparse.Namespace) -> tuple[dict[str, Any], list[str]]:
    from rl_core.geometry.bare_arms import BareArm
    from rl_core.runs.rigs.new import design_rig
    from rl_core.storage.files import write_atomically

    out = _full(args.out)
    if os.path.lexists(out):
        raise InputError(f"{args.out} exists already. Choose another name, or remove it.")
    if absent := [folder for folder in args.packages if not _full(folder).is_dir()]:
        raise InputError(
            f"{absent[0]} is not a folder. Give --packages folders that hold packages."
        )
    out.parent.mkdir(parents=True, exist_ok=True)
    saved: list[Path] = []
    try:
        models = [_arm_model(words, args, out, saved) for words in args.arm]
        print("Laying out the workcell, and trying its moves.", file=sys.stderr)
        gripper = args.gripper and _located(args.gripper)
        arms = {model: BareArm(model, gripper) for model in models}
        text, notes, report = design_rig(args.task, [arms[model] for model in models], out.parent)
        write_atomically(out, text.encode())
    except BaseException:
        for file in saved:
            file.unlink()
        raise
    check = shlex.join(["rl", "rig", "check", str(args.out.expanduser())])
    lines = [*notes, f"Wrote {args.out}. To see the workcell, run: {check}"]
    return {"out": str(out), "notes": notes, "served": report.served}, lines


def _full(path: str | Path) -> Path:
    return Path(os.path.abspath(os.path.expanduser(path)))  # noqa: PTH100, PTH111


def _located(model: str) -> str:
    from rl_core.config.rig import is_file_name

    return str(_full(model)) if is_file_name(model) else model


def _arm_model(
    words: Sequence[str], args: argparse.Namespace, out: Path, saved: list[Path]
) -> "ArmModel":
    """Read one `--arm`. A topic's description is written beside `out`, and listed in `saved`."""
    from rl_core.config.rig import ArmModel, is_file_name
    from rl_core.geometry.descriptions import declared_arguments

    given, *arguments = words
    model, flange = given, ""
    if ":" in given and not is_file_name(given):
        model, _, flange = given.rpartition(":")
    if stray := [word for word in arguments if not re.fullmatch(r"(?s)\w+:=.*", word)]:
        raise InputError(
            f"After --arm's model, write {stray[0]!r} as NAME:=VALUE. Give each arm its own --arm."
        )
    if _TOPIC.fullmatch(model) and not Path(model).is_file():
        from rl_bringup.graphs import domain_id
        from rl_nodes.hardware.descriptions import live_description

        domain_id()
        text = live_description(model)
        file = out.with_name(f"{out.stem}{'_' * bool(saved)}{len(saved) or ''}.urdf")
        if os.path.lexists(file):
            raise InputError(f"{file} exists already. Choose another name for --out.")
        file.write_text(text, "utf-8")
        saved.append(file)
        model = str(file)
    model = _located(model)
    packages = tuple(str(_full(folder)) for folder in args.packages)
    if arguments:  # xacro passes over a misspelt one, and the robot would then be another
        files = [Path(k) for k in (model, _located(args.gripper or "")) if is_file_name(k)]
        known = {name for file in files for name in declared_arguments(file, arguments, packages)}
        if unknown := [
            k for k in (word.partition(":=")[0] for word in arguments) if k not in known
        ]:
            raise unknown_choice(f"xacro argument of {model}:", unknown[0], known or ["none"])
    return ArmModel(
        model=model, flange=flange or None, arguments=tuple(arguments), packages=packages
    )


def _check(args: argparse.Namespace) -> tuple[dict[str, Any], list[str]]:
    from rl_core.runs.rigs.check import examine_file
    from rl_core.runs.rigs.picture import rig_picture
    from rl_core.storage.files import write_atomically
    from rl_core.storage.rig_files import read_rig, without_drivers

    path = find_rig(args.file)
    if args.out and args.out.exists() and (args.out.is_file() or any(args.out.iterdir())):
        raise InputError(f"{args.out} already holds files. Choose another folder.")
    reports = examine_file(path, args.task)
    out = args.out or Path(
        "runs", f"{path.stem}-check-{datetime.now():%Y%m%d-%H%M%S}-{os.getpid()}"
    )
    out.mkdir(parents=True, exist_ok=True)
    lines = []
    pictures = {}
    for report in reports:
        pictures[report.task] = picture = (out / f"{report.task}.png").absolute()
        write_atomically(picture, rig_picture(without_drivers(read_rig(path)), report))
        lines += [*report_lines(report), f"The picture is {picture}."]
    result = {
        "rig": str(path),
        "faults": [asdict(fault) for report in reports for fault in report.faults],
        "served": {report.task: report.served for report in reports},
        "pictures": {task: str(picture) for task, picture in pictures.items()},
    }
    return result, lines
