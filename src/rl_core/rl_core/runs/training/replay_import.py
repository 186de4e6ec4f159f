"""Chooses the episodes of another run that `rl train --replay` may learn from."""

from pathlib import Path

from rl_core.contracts.errors import InputError
from rl_core.runs.folder import RECORD_FILE, read_record
from rl_core.runs.reserved_scenes import REMEDY, is_reserved
from rl_core.runs.setup import Setup
from rl_core.storage.files import check_task, learning_folder
from rl_core.storage.replay import list_shards, read_first, read_shard


def _check_same_observations(setup: Setup, replay: Path) -> None:
    """Refuse arrays of the right shape that mean something else, such as maps on another grid."""
    if not setup.task.spec.observation_settings:
        return
    record = read_record(learning_folder(replay))
    if record is None:
        raise InputError(
            f"{replay} has no {RECORD_FILE}, which says how its observations were made. "
            "Give the whole folder of the run."
        )
    check_task(replay, record.task, setup.task_name)
    if mismatch := setup.observation_mismatch(record.config):
        raise InputError(
            f"The observations in {replay} were made with {mismatch}. "
            "Train with that run's setting, or without its replay."
        )


def _shows_reserved_scene(shard: Path) -> bool:
    first = read_first(shard)
    return first is not None and is_reserved(first)


def shards_to_import(setup: Setup, replay: Path) -> list[Path]:
    """Return a run's shards but for test scenes; raise `InputError` if they do not fit."""
    shards = list_shards(replay)
    if not shards:
        raise InputError(f"{replay} holds no replay. Give the folder of a run that learned.")
    _check_same_observations(setup, replay)
    read_shard(shards[0], setup.task_name, setup.task.spec)
    shards = [path for path in shards if not _shows_reserved_scene(path)]
    if not shards:
        raise InputError(f"{replay} holds only test scenes, which are kept for scores. {REMEDY}")
    return shards
