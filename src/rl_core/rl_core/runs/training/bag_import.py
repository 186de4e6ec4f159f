"""Makes a run's replay from bags or logs, all or nothing, and holds some episodes out."""

import hashlib
import shutil
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

import numpy as np

from rl_core.capabilities import ReadsLogs, reads_camera_bags
from rl_core.contracts.data import Episode
from rl_core.contracts.errors import InputError
from rl_core.runs.display import Display
from rl_core.runs.folder import RunFolder
from rl_core.runs.reserved_scenes import REMEDY, is_reserved
from rl_core.runs.setup import Setup
from rl_core.runs.training.bag_reading import COPY, BagReader
from rl_core.runs.training.replay_import import shards_to_import
from rl_core.storage.bags.bag import Bag
from rl_core.storage.bags.steps import TRANSITION
from rl_core.storage.files import PARTIAL_SUFFIX, Format, sync_folder, writing
from rl_core.storage.messages import read_transition
from rl_core.storage.replay import REPLAY_FOLDER, link_shard, read_shard, shard_path, write_shard

FORMAT = Format("import", version=1)
IMPORT_FILE = "import.json"
HELD_OUT_FOLDER = "held_out"
DRAFT_FOLDER = f".import{PARTIAL_SUFFIX}"


def _check_pictures(log: Path, task: str) -> None:
    """Raise `InputError` if a log is a bag with the task's own test scenes."""
    try:
        bag = Bag(log)
    except InputError:
        return
    for record in bag.records():
        if record.channel.type != TRANSITION:
            continue
        message = record.decode()
        if message.task == task and is_reserved(read_transition(message, task)):
            raise InputError(f"{bag.path} shows test scenes, which are kept for scores. {REMEDY}")


def _logged_episodes(setup: Setup, logs: Sequence[Path], reader: BagReader) -> Iterator[Episode]:
    """Yield the episodes in other programs' logs, which the task reads and `reader` counts."""
    if not logs:
        return
    task = setup.capability(ReadsLogs, "reads no logs. Leave out --log")
    if reads_camera_bags(task):
        for log in logs:
            _check_pictures(log, setup.task_name)
    for episode in chain.from_iterable(map(task.read_log, logs)):
        if episode[0] in reader.seen:
            reader.counts.dropped[COPY] += len(episode)
            continue
        for transition in episode:
            reader.seen.add(transition)
            reader.counts.add(transition)
        yield episode


def import_bags(
    setup: Setup, folder: RunFolder, display: Display, bags: Sequence[Bag], logs: Sequence[Path]
) -> None:
    """Begin a run with `bags` and `logs` as its replay, and some of `folder.replay` mixed in.

    It is built in a hidden draft folder, which becomes the replay only once it is complete.
    """
    others = shards_to_import(setup, folder.replay) if folder.replay else []
    reader = BagReader(setup, reserved=False)
    draft = folder.path / DRAFT_FOLDER
    shutil.rmtree(draft, ignore_errors=True)
    try:
        pieces: dict[bytes, list[Path]] = {}  # by a name of the episode that sorts at random
        episodes = chain(reader.episodes(bags), _logged_episodes(setup, logs, reader))
        for number, episode in enumerate(episodes):
            episode_id = episode[0].id.rpartition("/")[0]  # without the step
            name = hashlib.sha256(episode_id.encode()).digest()
            pieces.setdefault(name, []).append(draft / f"{number}.h5")
            write_shard(pieces[name][-1], setup.task_name, setup.task.spec, episode)
            display.show_step(f"read {reader.counts.transitions} transitions")
        if not pieces:
            reasons = reader.counts.lines()[1:]
            raise InputError(" ".join(["There is nothing to learn from.", *reasons]))

        train = setup.config.train
        least = 1 if train.held_out_share else 0
        wanted = max(round(train.held_out_share * len(pieces)), least)
        held = min(wanted, train.most_held_out, len(pieces) - 1)
        ordered = [pieces[name] for name in sorted(pieces)]
        own = list(chain(*ordered[held:]))
        count = round(len(own) * train.replay_share / (1 - train.replay_share))
        newest = (path for path in reversed(others) if not _was_read(path, setup, reader))
        mixed = list(islice(newest, count))[::-1]  # the newest play best
        with writing(folder.path):
            _arrange(draft, list(chain(*ordered[:held])), own, mixed, folder.seed)
        counts = reader.counts.figures() | {
            "held_out_episodes": held,
            "replay_episodes": len(mixed),
        }
        FORMAT.write_json(draft / REPLAY_FOLDER / IMPORT_FILE, counts)
        mixing = f" Mixed in {len(mixed)} episodes of replay." if others else ""
        display.log(*reader.counts.lines(), f"Held out {held} episodes.{mixing}")

        folder.begin()
        with writing(folder.path):
            (draft / REPLAY_FOLDER).rename(folder.path / REPLAY_FOLDER)
            sync_folder(folder.path)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _was_read(shard: Path, setup: Setup, reader: BagReader) -> bool:
    """Return whether the bags have it too: it would count twice, or escape being left out."""
    episode = read_shard(shard, setup.task_name, setup.task.spec)
    return any(transition in reader.seen for transition in episode)


def _arrange(draft: Path, held: list[Path], own: list[Path], mixed: list[Path], seed: int) -> None:
    """Number the shards at random, since a learner takes them in order and favours early ones."""
    held_out = draft / REPLAY_FOLDER / HELD_OUT_FOLDER
    held_out.mkdir(parents=True)
    for number, path in enumerate(held):
        path.rename(held_out / shard_path(draft, number).name)
    sources = [*own, *mixed]
    numbers = np.random.default_rng(seed).permutation(len(sources))
    for index, (source, number) in enumerate(zip(sources, numbers.tolist(), strict=True)):
        move = Path.rename if index < len(own) else link_shard
        move(source, shard_path(draft, number))
    sync_folder(held_out)
