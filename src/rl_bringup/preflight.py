"""Finds bad input before any node starts, so that it is told once and not by every node."""

import os
import sys
from pathlib import Path

from rl_bringup.graphs import Arguments, SimGraph, domain_id
from rl_core.contracts.data import Stream
from rl_core.contracts.errors import InputError
from rl_core.runs.folder import RunFolder
from rl_core.runs.setup import resolve


def _path(arguments: Arguments, name: str) -> Path | None:
    # The shell does not expand the ~ in `scene:=~/shirt.obj`.
    text = str(arguments[name])
    return Path(os.path.expanduser(text)).absolute() if text else None  # noqa: PTH111


def _shows_window(gui: object) -> bool:
    # Nobody is watching a script, and the live view would slow it to real time.
    if gui is False or (gui == "auto" and not sys.stdout.isatty()):
        return False
    from rl_nodes.window import close_display, open_display

    try:
        open_display()
    except InputError:
        if gui is True:
            raise
        return False
    finally:
        close_display()
    return True


def check(graph: SimGraph, arguments: Arguments) -> Arguments:
    """Build what the nodes will build. Return the arguments with nothing left to choose."""
    domain_id()
    gui = _shows_window(arguments["gui"])
    paths = {name: _path(arguments, name) for name in ("checkpoint", "config", "scene", "out")}
    learn, seed = arguments["learn"], int(arguments["seed"])
    if not (arguments["shipped_weights"] or learn or paths["checkpoint"]):
        raise InputError("shipped_weights:=false leaves no weights. Add learn:=true.")
    setup = resolve(
        graph.task,
        policy=str(arguments["policy"]) or None,
        mode=str(arguments["mode"]) or None,
        checkpoint=paths["checkpoint"],
        config=paths["config"],
        scene=paths["scene"],
        device=str(arguments["device"]),
        shipped=bool(arguments["shipped_weights"]),
    )
    setup.split(str(arguments["split"]))
    setup.episodes(int(arguments["episodes"]), Stream.TRAIN if learn else Stream.TEST)
    with RunFolder(paths["out"], setup, "launch", seed) as folder:
        setup.make_environment()
        setup.make_policy()
        if learn:
            setup.make_learner(seed)
    paths["out"] = folder.path
    if paths["checkpoint"]:
        # A run that is still training would otherwise give each node a different file.
        paths["checkpoint"] = setup.checkpoint or paths["checkpoint"]
    return arguments | {"gui": gui} | {name: str(path or "") for name, path in paths.items()}
