"""SIGKILL at seeded moments, against the writers of bags, replay and checkpoints.

A child process writes numbered items of known content and reports each once it is saved. After each
kill everything on the disk is read back, and the next child goes on in the same folder.
"""

import os
import select
import signal
import time
from collections import Counter
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NoReturn

import numpy as np

from rl_core.contracts.data import Action, Array, Decision, EpisodeKey, Stream, Transition, Weights
from rl_core.contracts.errors import InputError, RobotLearningError
from rl_core.contracts.specs import ArraySpec, TaskSpec
from rl_core.storage.bags.bag import Bag
from rl_core.storage.bags.records import Channel, Record
from rl_core.storage.bags.writer import BagWriter
from rl_core.storage.checkpoints import (
    Checkpoint,
    checkpoint_path,
    list_checkpoints,
    read_checkpoint,
    write_checkpoint,
)
from rl_core.storage.files import BAG_FOLDER
from rl_core.storage.replay import list_shards, read_shard, shard_path, write_shard

EPISODES = 1000  # kills
_KILLS_PER_FOLDER = 5
_AMID_WRITING = 0.7  # of the kills wait for a first item; the rest may hit the repair at start
_LONGEST_LIFE = 0.02  # seconds
_START_TIMEOUT = 60  # seconds
_SIZE = 200_000  # bytes in an item; many times a file's buffer, so that a kill can cut it
_SPEC = TaskSpec({"data": ArraySpec("uint8", (_SIZE,))}, {"wait": {}})
_CHANNEL = Channel("/data", "std_msgs/msg/ByteMultiArray")
_WRITERS = ("bag", "replay", "checkpoint")


def _content(number: int) -> Array:
    return np.random.default_rng(number).integers(256, size=_SIZE, dtype=np.uint8)


def _step(number: int) -> Transition:
    seen = {"data": _content(number)}
    wait = Action("wait")
    key = EpisodeKey(Stream.TRAIN, "kills", 0, number)
    return Transition("", key, 0, "", seen, {}, Decision(wait), wait, seen, {}, True, False)


def _write_for_ever(writer: str, run: Path, first: int, reports: int) -> NoReturn:
    try:
        with BagWriter(run / BAG_FOLDER, part_bytes=8 * _SIZE) as bag:
            for number in count(first):
                if writer == "bag":
                    bag.write(Record(_CHANNEL, number, _content(number).tobytes()))
                    bag.sync()
                elif writer == "replay":
                    write_shard(shard_path(run, number), "kills", _SPEC, [_step(number)])
                else:
                    weights = Weights(number, {"data": _content(number)})
                    write_checkpoint(checkpoint_path(run, number), Checkpoint("kills", {}, weights))
                os.write(reports, b".")
    finally:
        os._exit(1)


def _read_back(writer: str, run: Path) -> list[bytes]:
    if writer == "replay":
        steps = (read_shard(path, "kills", _SPEC)[0] for path in list_shards(run))
        return [step.observation["data"].tobytes() for step in steps]
    if writer == "checkpoint":
        saved = (read_checkpoint(path).weights for path in list_checkpoints(run))
        return [weights.tensors["data"].tobytes() for weights in saved]
    try:
        return [record.data for record in Bag(run).records()]
    except InputError:  # killed before its first message; the count shows if more was lost
        return []


def _kill_once(writer: str, run: Path, first: int, rng: np.random.Generator) -> int:
    """Return how many items the child reported as saved."""
    hear, report = os.pipe()
    if not (child := os.fork()):
        _write_for_ever(writer, run, first, report)
    os.close(report)
    if rng.random() < _AMID_WRITING:
        select.select([hear], [], [], _START_TIMEOUT)
    time.sleep(rng.uniform(0, _LONGEST_LIFE))
    os.kill(child, signal.SIGKILL)
    if os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) != -signal.SIGKILL:
        raise RobotLearningError(f"The {writer} writer could not go on after a kill.")
    with os.fdopen(hear, "rb") as reports:
        return len(reports.read())


def measure(episodes: int) -> dict[str, Any]:
    """Kill each writer `episodes` times. `lost` and `wrong` count items, and must be zero."""
    rng = np.random.default_rng(0)
    figures = {}
    for writer in _WRITERS:
        counts = Counter(kills=0, saved=0, lost=0, wrong=0)
        while counts["kills"] < episodes:
            with TemporaryDirectory() as folder:
                present = 0
                for _ in range(min(_KILLS_PER_FOLDER, episodes - counts["kills"])):
                    saved = _kill_once(writer, Path(folder), present, rng)
                    items = _read_back(writer, Path(folder))
                    wrong = sum(item != _content(n).tobytes() for n, item in enumerate(items))
                    lost = max(present + saved - len(items), 0)
                    present = len(items)
                    counts.update(kills=1, saved=saved, lost=lost, wrong=wrong)
        figures[writer] = dict(counts)
    return {"writers": figures}
