"""The entry point of training: applies the rules of a resume, and runs the right `Trainer`."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from rl_core.capabilities import HasOfflineSettings, reads_camera_bags
from rl_core.config.layers import Layer
from rl_core.contracts.errors import InputError
from rl_core.contracts.registry import find_task
from rl_core.runs.folder import RunRecord, RunResult, read_record
from rl_core.runs.resolution import SetupRequest, WeightsSource, resolve
from rl_core.runs.rigs.check import check_rig
from rl_core.runs.training.bag_import import DRAFT_FOLDER
from rl_core.runs.training.bag_reading import first_run
from rl_core.runs.training.off_policy import OffPolicyTrainer
from rl_core.runs.training.offline import OfflineTrainer
from rl_core.runs.training.trainer import Budget, TrainOptions
from rl_core.runs.warm_starts import check_same_sources
from rl_core.storage.bags.bag import Bag
from rl_core.storage.checkpoints import list_checkpoints
from rl_core.storage.files import check_task
from rl_core.storage.replay import REPLAY_FOLDER


def train(request: SetupRequest, options: TrainOptions) -> RunResult:
    """Train as `rl train` does: from nothing, unless the request names weights."""
    if options.logs and (options.bags or request.scene or request.assets):
        raise InputError(
            "--log is the only source of a run. Leave out --bag, --scene and --assets."
        )
    offline = bool(options.bags or options.logs)
    record = None
    if options.resume:
        if (run := options.out) is None:
            raise InputError("--resume needs the run's folder. Add --out DIR.")
        if record := read_record(run):
            check_task(run, record.task, request.task)
            options = _resumed_options(options, run, record)
            request = _resumed_request(request, run, record)
            offline = bool(record.bags)
        elif not offline and (run / DRAFT_FOLDER).is_dir():
            raise InputError(f"The run in {run} ended while it read its bags. Give --bag again.")

    task = find_task(request.task)
    if options.bags and (request.scene or request.assets):
        raise InputError("--bag uses no simulator. Leave out --scene and --assets.")
    bags = [Bag(path) for path in options.bags]
    recorded = _recorded_settings(bags, request.task)
    if bags and not recorded and reads_camera_bags(task):
        options = replace(options, logs=options.bags)
        bags = []
    if offline and not record:
        request = replace(request, recorded=recorded, saved=_offline_settings(task))
    if options.budget.steps < math.inf:
        steps = f"train.steps={options.budget.steps}"
        request = replace(request, overrides=[*request.overrides, steps])
    setup = resolve(replace(request, weights=WeightsSource.FRESH))

    if offline:
        if options.cluster:
            raise InputError("Bags and logs need no workers. Leave out --cluster.")
        return OfflineTrainer(setup, options, bags).run()
    check_rig(setup)
    if options.budget == Budget():
        options = replace(options, budget=Budget(steps=setup.config.train.steps))
    if setup.kind.on_policy:
        from rl_core.runs.training.on_policy import OnPolicyTrainer  # it imports PyTorch

        return OnPolicyTrainer(setup, options).run()
    return OffPolicyTrainer(setup, options).run()


def _resumed_options(options: TrainOptions, run: Path, record: RunRecord) -> TrainOptions:
    """Fill in what the user left out. `RunFolder` refuses what was changed."""
    if (options.bags or options.logs) and not record.bags:
        flag = "--bag" if options.bags else "--log"
        raise InputError(f"The run in {run} learns in simulation. Leave out {flag}.")
    seed = record.seed if options.seed is None else options.seed
    options = replace(options, seed=seed, replay=options.replay or record.replay)
    if (run / REPLAY_FOLDER).is_dir() and not all(map(Path.exists, record.bags)):
        return options  # once they are its replay, the run no longer needs its bags
    if record.pinned.get("source") == "logs":
        return replace(options, logs=options.logs or record.bags)
    return replace(options, bags=options.bags or record.bags)


def _resumed_request(request: SetupRequest, run: Path, record: RunRecord) -> SetupRequest:
    """Add the run's config and scene, and the weights that it began with while it needs them."""
    check_same_sources(run, record.warm_starts, request.warm_starts)
    scene = request.scene or record.scene
    assets = request.assets or record.assets
    request = replace(request, saved=record.config_layer(), scene=scene, assets=assets)
    if list_checkpoints(run):
        return replace(request, checkpoint=None, warm_starts={})
    origins = {role: origin.path for role, origin in record.warm_starts.items()}
    return replace(request, checkpoint=request.checkpoint or record.checkpoint, warm_starts=origins)


def _recorded_settings(bags: Sequence[Bag], task: str) -> Layer | None:
    """Return the settings of the first run in the bags, which must be one of this task."""
    for bag in bags:
        recorded_task, settings = first_run(bag)
        check_task(bag.path, recorded_task or task, task)
        if settings:
            return settings
    return None


def _offline_settings(task: object) -> Layer | None:
    if isinstance(task, HasOfflineSettings):
        return Layer("The settings for training from bags", task.offline_settings)
    return None
