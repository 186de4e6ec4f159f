"""Scoring and training, as `rl eval` and `rl train` call them."""

import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Literal

from rl_core.contracts.data import Stream
from rl_core.library.arguments import (
    Episodes,
    Overrides,
    PathLike,
    Positive,
    Seed,
    Steps,
    Workers,
    as_path,
    as_request,
    checked,
    optional_path,
)
from rl_core.runs.threads import one_torch_thread

if TYPE_CHECKING:  # the runs take seconds to import, which `train` must count against its time
    from rl_core.runs.folder import RunResult


class RunInterrupted(KeyboardInterrupt):
    """Ctrl-C or SIGTERM ended a run early, and what it had done is saved.

    Attributes:
        result: The run as far as it got.
    """

    def __init__(self, result: "RunResult") -> None:
        super().__init__(f"What was done is in {result.folder}.")
        self.result = result


def _whole(result: "RunResult") -> "RunResult":
    """A script must not go on with part of a run as if it were all of it."""
    if result.exit_status:
        raise RunInterrupted(result)
    return result


@checked
def evaluate(
    task: str,
    *,
    policy: str | None = None,
    checkpoint: PathLike | None = None,
    mode: str | None = None,
    split: str | None = None,
    episodes: Episodes | None = None,
    seed: Seed = 0,
    stream: Literal["test", "validation"] = "test",
    scene: PathLike | None = None,
    assets: PathLike | None = None,
    rig: PathLike | None = None,
    config: PathLike | None = None,
    overrides: Overrides = (),
    out: PathLike | None = None,
    workers: Workers | None = None,
    device: str = "cpu",
) -> "RunResult":
    """Score a policy on scenes that training never sees, as `rl eval` does.

    Args:
        task: A registered task, such as `cloth`.
        policy: One of the task's policies. The default is the task's, or the checkpoint's.
        checkpoint: A run folder or a file of weights. The default is the shipped weights.
        mode: One of the task's modes.
        split: The kind of scenes. The default is the task's own choice.
        episodes: How many to play. The default is 200, or all of a saved set of starts.
        seed: Chooses the scenes.
        stream: `validation` plays other scenes than `test`, to tune on.
        scene: Your own scene, such as a garment's mesh.
        assets: A folder of your own objects.
        rig: A rig file, or the name of a shipped one.
        config: A YAML file of settings.
        overrides: Settings over the file's, such as `{"rounds": 3}` or `["rounds=3"]`.
        out: A new folder for the scores and the report. The default is under `runs/`.
        workers: The processes that play episodes. Their number changes no result.
        device: A PyTorch device.

    Returns:
        The folder and the summary. `summary["metrics"][NAME]` has the `mean` and `ci95`, the half
            width of its 95% interval.

    Raises:
        InputError: An argument or a file is wrong.
        RunInterrupted: A signal ended the run.
    """
    from rl_core.runs.evaluation.evaluate import evaluate as score
    from rl_core.runs.resolution import resolve
    from rl_core.runs.rigs.check import check_rig

    request = as_request(
        task,
        policy=policy,
        mode=mode,
        checkpoint=checkpoint,
        rig=rig,
        config=config,
        overrides=overrides,
        scene=scene,
        assets=assets,
        device=device,
    )
    setup = resolve(request)
    check_rig(setup)
    result = score(
        setup,
        out=optional_path(out),
        split=split,
        episodes=episodes,
        seed=seed,
        workers=workers,
        stream=Stream(stream),
    )
    return _whole(result)


@checked
def train(
    task: str,
    *,
    policy: str | None = None,
    checkpoint: PathLike | None = None,
    warm_starts: Mapping[str, PathLike] | None = None,
    mode: str | None = None,
    steps: Steps | None = None,
    minutes: Positive | None = None,
    seed: Seed | None = None,
    resume: bool = False,
    replay: PathLike | None = None,
    bags: Sequence[PathLike] = (),
    logs: Sequence[PathLike] = (),
    scene: PathLike | None = None,
    assets: PathLike | None = None,
    rig: PathLike | None = None,
    config: PathLike | None = None,
    overrides: Overrides = (),
    out: PathLike | None = None,
    workers: Workers | None = None,
    cluster: str | None = None,
    device: str = "cpu",
) -> "RunResult":
    """Learn a task in simulation or from bags, as `rl train` does.

    Args:
        task: A registered task, such as `cloth`.
        policy: One of the task's policies that learn.
        checkpoint: Weights or a run folder to start from. The default is to start from nothing.
        warm_starts: Weights or run folders to start single networks from, by role.
        mode: One of the task's modes.
        steps: End once the run has learned from this many transitions.
        minutes: End within this time. With neither, the setting `train.steps` holds.
        seed: The default is 0, or that of the resumed run.
        resume: Go on with the run in `out`, exactly.
        replay: Another run, whose episodes are learned from first.
        bags: Learn from these bags, with no simulator.
        logs: Learn from these folders of another program's, with no simulator.
        scene: Your own scene, such as a garment's mesh.
        assets: A folder of your own objects.
        rig: A rig file, or the name of a shipped one.
        config: A YAML file of settings.
        overrides: Settings over the file's, such as `{"rounds": 3}` or `["rounds=3"]`.
        out: A new folder for the run. The default is under `runs/`.
        workers: The processes that play episodes.
        cluster: The address of a Ray cluster to collect on: HOST:PORT, or `auto`.
        device: A PyTorch device.

    Returns:
        The folder, which other functions take as their `checkpoint`, and the summary.

    Raises:
        InputError: An argument or a file is wrong.
        RunInterrupted: A signal ended the run. `resume` goes on with it.
    """
    started = time.monotonic()  # the imports count against `minutes`
    from rl_core.runs.training.train import train as learn
    from rl_core.runs.training.trainer import Budget, TrainOptions

    request = as_request(
        task,
        policy=policy,
        mode=mode,
        checkpoint=checkpoint,
        rig=rig,
        config=config,
        overrides=overrides,
        scene=scene,
        assets=assets,
        device=device,
    )
    sources = {role: as_path(path) for role, path in (warm_starts or {}).items()}
    options = TrainOptions(
        out=optional_path(out),
        seed=seed,
        budget=Budget(steps=steps or math.inf, seconds=60 * (minutes or math.inf)),
        resume=resume,
        replay=optional_path(replay),
        bags=[*map(as_path, bags)],
        logs=[*map(as_path, logs)],
        workers=workers,
        cluster=cluster,
        started=started,
    )
    with one_torch_thread():
        return _whole(learn(replace(request, warm_starts=sources), options))
