"""What the commands that take a rig file share."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from rl_bringup.graphs import Arguments, checked_namespace, domain_id
from rl_core.config.rig_names import find_rig
from rl_core.contracts.errors import InputError
from rl_nodes.common.middleware import check_rmw
from rl_nodes.common.parameters import DRIVER_KINDS

if TYPE_CHECKING:  # it imports NumPy, which `rl --help` must not wait for
    from rl_core.config.drivers import SensorDrivers
    from rl_core.config.rig_file import RigFile
    from rl_core.runs.rigs.check import RigReport


def check_can_park(path: Path, rig: "RigFile") -> None:
    """Raise `InputError` unless the parked arms pass the safety stage."""
    from rl_core.control.rehearsal import Rehearsal
    from rl_core.control.trajectories import UnsafeCommand
    from rl_core.sim.safe_planning import move_planner
    from rl_core.storage.rig_files import without_drivers

    try:
        Rehearsal(move_planner(without_drivers(rig))).check_park()
    except UnsafeCommand as error:
        raise InputError(f"{path}: the arms cannot park: {error}.") from error


def report_lines(report: "RigReport") -> list[str]:
    """Return a check's verdict, and its faults under their remedies."""
    count = len(report.faults)
    verdict = {0: "no faults", 1: "1 fault"}.get(count, f"{count} faults")
    served = "" if report.served is None else f" {report.served:.0%} of the work area is served."
    tries = f" in {report.attempts} tries" if report.attempts else ""
    lines = [f"{report.task}: {verdict}{tries}.{served}"]
    if report.avoided:
        causes = ", ".join(dict.fromkeys(refusal.cause.value for _, refusal in report.avoided))
        lines.append(f"  Policies will pass over {len(report.avoided)} of those moves ({causes}).")
    for remedy in dict.fromkeys(fault.remedy for fault in report.faults):
        faults = [fault for fault in report.faults if fault.remedy == remedy]
        lines += [f"  {fault.move}: {fault.detail}." for fault in faults]
        lines.append(f"    Remedy: {remedy}")
    return lines


def add_rig_arguments(parser: argparse.ArgumentParser) -> None:
    """Add what names a rig and its drivers."""
    add = parser.add_argument
    add("--rig", metavar="FILE", help="a rig file, or a shipped one's name")
    add("--drivers", choices=DRIVER_KINDS, default="real", help="sim: start fake drivers")
    add("--namespace", default="", metavar="NAME", help="as the launch argument")
    add("--use-sim-time", action="store_true", help="follow /clock, as a simulator's drivers do")


def workcell_arguments(args: argparse.Namespace) -> tuple["RigFile", Arguments]:
    """Check `add_rig_arguments`, and return the rig and the arguments of a `CommandGraph`."""
    from rl_core.storage.rig_files import read_rig

    path = find_rig(args.rig)
    rig = read_rig(path)
    check_can_park(path, rig)
    return rig, rig_arguments(args, path, rig.drivers)


def rig_arguments(args: argparse.Namespace, path: Path, drivers: "SensorDrivers") -> Arguments:
    """Return the arguments of a `CommandGraph` for either kind of rig."""
    domain_id()
    check_rmw()
    return {
        "rig": str(path),
        "drivers": args.drivers,
        "use_sim_time": args.use_sim_time,
        "namespace": checked_namespace(args.namespace),
        "discovery": drivers.discovery if args.drivers == "real" else "localhost",
    }
