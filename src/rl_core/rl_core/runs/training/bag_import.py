"""Makes a run's replay from bags, all or nothing, and sets episodes aside for validation."""

import hashlib
import shutil
from collections.abc import Callable, Sequence
from itertools import chain, islice
from pathlib import Path

import numpy as np

from rl_core.contracts.errors import InputError
from rl_core.runs.setup import Setup
from rl_core.runs.training.bag_reading import BagReader
from rl_core.storage.bags.bag import Bag
from rl_core.storage.files import PARTIAL_SUFFIX, format_header, sync_folder, write_json, writing
from rl_core.storage.replay import REPLAY_FOLDER, link_shard, read_shard, shard_path, write_shard

FORMAT = "import"
FORMAT_VERSION = 1
IMPORT_FILE = "import.json"
HELD_OUT_FOLDER = "held_out"
DRAFT_FOLDER = f".import{PARTIAL_SUFFIX}"


class BagImport:
    """Builds the replay in a hidden folder, which `commit` renames and exit otherwise removes."""

    def __init__(self, run: Path, setup: Setup, seed: int) -> None:
        self._run = run
        self._setup = setup
        self._seed = seed
        self._draft = run / DRAFT_FOLDER

    def __enter__(self) -> "BagImport":
        shutil.rmtree(self._draft, ignore_errors=True)
        return self

    def __exit__(self, *_: object) -> None:
        shutil.rmtree(self._draft, ignore_errors=True)

    def read(
        self,
        bags: Sequence[Bag],
        others: Sequence[Path],
        show: Callable[[str], None],
        logs: Sequence[Path] = (),
    ) -> list[str]:
        """Convert `bags` and `logs`, mix in some shards of `others`, and return lines to print."""
        setup = self._setup
        reader = BagReader(self._setup, reserved=False)
        pieces: dict[bytes, list[Path]] = {}  # by a name of the episode that sorts at random
        for number, episode in enumerate(
            chain(reader.episodes(bags), reader.logged_episodes(logs))
        ):
            name = hashlib.sha256(episode[0].id.rpartition("/")[0].encode()).digest()
            pieces.setdefault(name, []).append(self._draft / f"{number}.h5")
            write_shard(pieces[name][-1], setup.task_name, setup.task.spec, episode)
            show(f"read {reader.tally.transitions} transitions")
        if not pieces:
            reasons = reader.tally.lines()[1:]
            raise InputError(" ".join(["There is nothing to learn from.", *reasons]))

        train = setup.config.train
        wanted = max(round(train.held_out_share * len(pieces)), int(train.held_out_share > 0))
        held = min(wanted, train.most_held_out, len(pieces) - 1)
        ordered = [pieces[name] for name in sorted(pieces)]
        own = [path for paths in ordered[held:] for path in paths]
        count = round(len(own) * train.replay_share / (1 - train.replay_share))
        newest = (path for path in reversed(others) if not self._overlaps(path, reader))
        mixed = list(islice(newest, count))[::-1]  # the newest play best
        self._arrange([path for paths in ordered[:held] for path in paths], own, mixed)
        counts = {"held_out_episodes": held, "replay_episodes": len(mixed)}
        header = format_header(FORMAT, FORMAT_VERSION)
        write_json(
            self._draft / REPLAY_FOLDER / IMPORT_FILE, header | reader.tally.figures() | counts
        )
        mixing = f" Mixed in {len(mixed)} episodes of replay." if others else ""
        return [*reader.tally.lines(), f"Held out {held} episodes.{mixing}"]

    def _overlaps(self, shard: Path, reader: BagReader) -> bool:
        """Such an episode would count twice, or be learned though it is excluded or held out."""
        episode = read_shard(shard, self._setup.task_name, self._setup.task.spec)
        return any(transition in reader.seen for transition in episode)

    def _arrange(self, held_out: list[Path], own: list[Path], mixed: Sequence[Path]) -> None:
        """Shuffle, since a learner takes shards in order and would favour the early ones."""
        sources = [*own, *mixed]
        folder = self._draft / REPLAY_FOLDER
        with writing(self._run):
            (folder / HELD_OUT_FOLDER).mkdir(parents=True)
            for number, path in enumerate(held_out):
                path.rename(folder / HELD_OUT_FOLDER / shard_path(self._run, number).name)
            numbers = np.random.default_rng(self._seed).permutation(len(sources))
            for index, (source, number) in enumerate(zip(sources, numbers.tolist(), strict=True)):
                move = Path.rename if index < len(own) else link_shard
                move(source, shard_path(self._draft, number))
            sync_folder(folder / HELD_OUT_FOLDER)

    def commit(self) -> None:
        """Make what was read the run's replay."""
        with writing(self._run):
            (self._draft / REPLAY_FOLDER).rename(self._run / REPLAY_FOLDER)
            sync_folder(self._run)
