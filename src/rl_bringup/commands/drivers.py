"""`rl drivers`: write the launch file that starts a rig's drivers under the rig's names."""

import argparse
import shlex
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from rl_bringup.arguments import user_path
from rl_core.config.rig_names import find_rig
from rl_core.contracts.errors import InputError


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser("drivers", help="write the bring-up of a rig's drivers")
    add = parser.add_argument
    add("--rig", required=True, metavar="FILE", help="a rig file, or a shipped one's name")
    add("--out", required=True, type=user_path, metavar="DIR", help="a new or empty folder")


def run(args: argparse.Namespace) -> int:
    """Write the files, and say how to start them and what they leave out."""
    from rl_bringup.vendor_drivers.devices import UrArm, find_devices, needed_names
    from rl_bringup.vendor_drivers.files import LAUNCH_FILE, bringup_files
    from rl_core.storage.rig_files import is_base_rig, read_base_rig, read_rig

    path = find_rig(args.rig)
    rig = read_base_rig(path) if is_base_rig(path) else read_rig(path)
    if not (devices := find_devices(rig)):
        raise InputError(f"{path} has no UR, FR3 or RealSense. Start its drivers yourself.")
    files = bringup_files(devices, rig.drivers.discovery)
    out: Path = args.out
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} is not an empty folder. Give a new one.")
    out.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (out / name).write_text(text, "utf-8")

    declared = ElementTree.fromstring(files[LAUNCH_FILE]).findall("arg")
    required = [f"{each.get('name')}:=..." for each in declared if each.get("default") is None]
    print("Start the drivers with:\n  ros2 launch", shlex.quote(str(out / LAUNCH_FILE)), *required)
    for arm in devices:
        if isinstance(arm, UrArm):
            print(f"On the {arm.name} arm's pendant, give External Control port {arm.port + 1}.")
    offered = {name for device in devices for name in device.offers()}
    if left_out := [name for name in needed_names(rig) if name not in offered]:
        print("It does not offer these, so start their drivers yourself:", *left_out, sep="\n  ")
    return 0
