"""Finds bad input before any node starts, so that it is told once and not by every node."""

import os
import sys
from pathlib import Path

from rl_bringup.graphs import (
    Arguments,
    BaseGraph,
    Graph,
    RealGraph,
    ReplayGraph,
    SimGraph,
    domain_id,
)
from rl_bringup.rigs import check_can_park
from rl_core.capabilities import HasDefaultRig, RunsOnArms
from rl_core.config.layers import Layer
from rl_core.config.rig_file import RigFile
from rl_core.config.rig_names import find_rig
from rl_core.contracts.data import EpisodeKey, Stream
from rl_core.contracts.errors import InputError
from rl_core.contracts.registry import find_task
from rl_core.runs.folder import RunFolder
from rl_core.runs.resolution import SetupRequest, WeightsSource, check_device, resolve
from rl_core.runs.rigs.check import check_rig
from rl_core.runs.setup import Setup
from rl_core.runs.training.bag_reading import first_run, lacking
from rl_core.storage.bags.bag import Bag
from rl_core.storage.bags.cameras import FrameFinder, read_mapping
from rl_core.storage.rig_files import (
    check_writable,
    is_base_rig,
    read_base_rig,
    read_rig,
    without_drivers,
)
from rl_nodes.common.middleware import check_rmw
from rl_nodes.web.port import listen

Paths = dict[str, Path | None]

_PATHS = ("checkpoint", "config", "scene", "assets", "out", "bag", "mapping")


def _path(arguments: Arguments, name: str) -> Path | None:
    # The shell does not expand the ~ in `scene:=~/shirt.obj`.
    text = str(arguments[name])
    return Path(os.path.expanduser(text)).absolute() if text else None  # noqa: PTH111


def _starts_console(graph: Graph, arguments: Arguments) -> bool:
    host, port = str(arguments["console_host"]), int(arguments["console_port"])
    if arguments["gui"] == "auto":
        # Nobody is watching a script, and the console would slow it to real time.
        has_display = any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))
        simulates = isinstance(graph, SimGraph) or arguments.get("drivers") == "sim"
        is_wanted = simulates and has_display and sys.stdout.isatty()
        is_wanted |= (host, port) != (graph.arguments["console_host"].default, 0)
    else:
        is_wanted = bool(arguments["gui"])
    if is_wanted:
        listen(host, port).close()
    return is_wanted


def _check_scenes(setup: Setup, arguments: Arguments) -> None:
    stream = Stream.TRAIN if arguments["learn"] or arguments["explore"] else Stream.TEST
    setup.split(str(arguments["split"]))
    setup.episodes(int(arguments["episodes"]), stream)
    environment = setup.make_environment()
    if stream == Stream.TRAIN and arguments["split"]:  # a task may hold that split out
        environment.reset(EpisodeKey(stream, str(arguments["split"]), 0, 0))


def _choose_rig(task: str, arguments: Arguments) -> tuple[Path, Arguments]:
    """Return the rig file, and the arguments that it decides."""
    name = str(arguments["rig"])
    if arguments["drivers"] == "sim":
        if not name and isinstance(task_type := find_task(task), HasDefaultRig):
            name = task_type.default_rig
        return find_rig(name), {}
    if not name:
        raise InputError("Give rig:=FILE, your copy of one in config/rigs; or try drivers:=sim.")
    for key in ("split", "scene", "assets", "speed"):
        if arguments[key] != RealGraph.arguments[key].default:
            raise InputError(f"{key}:={arguments[key]} needs drivers:=sim. Leave it out.")
    path = find_rig(name)
    rig = read_base_rig(path) if is_base_rig(path) else read_rig(path)
    measured = rig.measured if isinstance(rig, RigFile) else ()
    if arguments.get("item") and arguments["item"] not in measured:
        check_writable(path)
    widened = rig.drivers.discovery == "subnet"
    return path, {"discovery": "subnet" if widened else arguments["discovery"]}


def _check_workcell(setup: Setup, path: Path) -> None:
    setup.capability(RunsOnArms, "runs only in simulation")
    rig = read_rig(path)
    if setup.rig != without_drivers(rig):
        raise InputError(f"The config changes `rig`, which must be as in {path}. Change it there.")
    check_can_park(path, rig)
    check_rig(setup)


def _recorded_run(paths: Paths, arguments: Arguments) -> tuple[str, Layer | None]:
    """Return the task of a replay, and the settings that its bag brings."""
    if paths["bag"] is None:
        raise InputError("replay needs a bag. Give bag:=PATH.")
    bag = Bag(paths["bag"])
    if paths["mapping"]:
        if arguments["learn"]:
            raise InputError("Pictures alone teach nothing. Leave out learn:=true or mapping:=.")
        return str(arguments["task"]), None
    task, recorded = first_run(bag)
    if task is None:
        raise InputError(f"{bag.path} cannot be replayed as it is. {lacking(bag)}")
    return task, recorded


def _check_frames(setup: Setup, bag: Path, mapping_file: Path) -> None:
    mapping = read_mapping(mapping_file)
    cameras = setup.task.make_perceiver().cameras
    if set(mapping.cameras) != set(cameras):
        raise InputError(
            f"{mapping_file} has the cameras {', '.join(mapping.cameras)}. "
            f"Name them as the {setup.task_name} task does: {', '.join(cameras)}."
        )
    next(FrameFinder(Bag(bag), mapping).moments()).decode()


def check(graph: Graph, arguments: Arguments) -> Arguments:
    """Build what the nodes will build. Return the arguments with nothing left to choose."""
    domain_id()
    check_rmw()
    for name in arguments:
        if name.endswith(".device"):
            check_device(str(arguments[name]))
    paths = {name: _path(arguments, name) for name in _PATHS if name in arguments}
    learn = arguments["learn"]
    seed = int(arguments["seed"])
    if not (arguments["shipped_weights"] or learn or paths["checkpoint"]):
        raise InputError("shipped_weights:=false leaves no weights. Add learn:=true.")
    chosen: Arguments
    if isinstance(graph, ReplayGraph):
        task, recorded = _recorded_run(paths, arguments)
        chosen = {"task": task}
        paths["rig"] = find_rig(str(arguments["rig"])) if arguments["rig"] else None
    else:
        task = graph.task
        recorded = None
        chosen = {}
        if isinstance(graph, RealGraph):
            rig, chosen = _choose_rig(task, arguments)
            paths["rig"] = rig
            read = read_base_rig if isinstance(graph, BaseGraph) else read_rig
            read(rig)  # which refuses a rig of the other kind
    chosen["gui"] = _starts_console(graph, arguments)
    setup = resolve(
        SetupRequest(
            task,
            policy=str(arguments["policy"]) or None,
            mode=str(arguments["mode"]) or None,
            checkpoint=paths["checkpoint"],
            config=paths["config"],
            scene=paths.get("scene"),
            assets=paths.get("assets"),
            device=str(arguments["device"]),
            weights=WeightsSource.SHIPPED if arguments["shipped_weights"] else WeightsSource.FRESH,
            recorded=recorded,
            rig=paths.get("rig"),
        )
    )
    if type(graph) is RealGraph and paths["rig"]:
        _check_workcell(setup, paths["rig"])
    if isinstance(graph, SimGraph):
        check_rig(setup)
    if not isinstance(graph, ReplayGraph):
        _check_scenes(setup, arguments)
    elif paths["bag"] and paths["mapping"]:
        _check_frames(setup, paths["bag"], paths["mapping"])
    setup.make_policy()
    if learn:
        setup.make_learner(seed)
    with RunFolder(paths["out"], setup, "launch", seed) as folder:
        paths["out"] = folder.path
    if paths["checkpoint"]:
        # A run that is still training would otherwise give each node a different file.
        paths["checkpoint"] = setup.checkpoint or paths["checkpoint"]
    return arguments | chosen | {name: str(path or "") for name, path in paths.items()}
