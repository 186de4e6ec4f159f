"""`rl doctor`: check the installation, or a rig's drivers."""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import Any

from rl_bringup.arguments import positive_number
from rl_bringup.graphs import CommandGraph, domain_id
from rl_bringup.rigs import add_rig_arguments, report_lines, rig_arguments, workcell_arguments
from rl_core.config.rig_names import find_rig
from rl_nodes.common.middleware import check_rmw, limit_discovery


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser("doctor", help="check the installation, or a rig's drivers")
    add_rig_arguments(parser)
    parser.add_argument(
        "--timeout",
        type=positive_number,
        metavar="S",
        help="seconds to look for them (default: 10)",
    )


def run(args: argparse.Namespace) -> int:
    """Print a checklist, and return 1 if an item has failed."""
    if args.rig is None:
        return _check_installation()
    from rl_bringup.supervisor import Supervisor
    from rl_core.storage.rig_files import is_base_rig, read_base_rig

    graph = CommandGraph("doctor", "doctor")
    has_faults = False
    if is_base_rig(path := find_rig(args.rig)):
        graph = replace(graph, fake_drivers="sim_base")
        arguments = rig_arguments(args, path, read_base_rig(path).drivers)
    else:
        _, arguments = workcell_arguments(args)
        has_faults = _check_moves(path)
    arguments["timeout"] = min(args.timeout or 10.0, 3600.0)
    return Supervisor().run(graph, arguments) or int(has_faults)


def _check_moves(path: Path) -> bool:
    """Print what `rl rig check` finds, and return whether it has found a fault."""
    from rl_core.runs.rigs.check import examine_file

    reports = examine_file(path)
    for report in reports:
        verdict, *details = report_lines(report)
        print(f"{'FAIL' if report.faults else 'ok':<5}moves of {verdict}", flush=True)
        print("".join(f"   {line}\n" for line in details), end="", flush=True)
    return any(report.faults for report in reports)


def _check_installation() -> int:
    domain_id()
    limit_discovery()
    check_rmw()
    from rl_core.contracts.registry import find_policy, policy_names, task_names
    from rl_nodes.common.self_test import carries_an_image
    from rl_nodes.hardware.findings import judged
    from rl_nodes.hardware.middleware_checks import our_ros

    findings = [our_ros()]
    carried = carries_an_image()
    remedy = "Allow UDP on the loopback interface, and free /dev/shm."
    seen = f"an image {'came' if carried else 'did not come'} back"
    findings.append(judged("DDS", seen, carried, remedy))
    for task in task_names():
        files = {name: find_policy(task, name).shipped_weights for name in policy_names(task)}
        absent = [name for name, file in files.items() if file and not file.is_file()]
        seen = f"no weights for {', '.join(absent)}" if absent else ", ".join(files)
        findings.append(judged(f"{task} policies", seen, not absent, "Install the package again."))
    print(*findings, "Give --rig FILE to check a robot's drivers.", sep="\n")
    return int(any(finding.remedy for finding in findings))
