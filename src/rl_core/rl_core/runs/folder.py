"""A run's folder: held by one process, resumed or refused, never erased."""

import os
import platform
import shlex
import subprocess
import sys
import uuid
from collections.abc import Collection, Mapping
from contextlib import suppress
from datetime import datetime, timezone
from importlib.metadata import distributions
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel, ValidationError

from rl_core.config.layers import Layer, as_it_was, config_yaml, flatten
from rl_core.contracts.errors import InputError
from rl_core.runs.setup import Setup
from rl_core.runs.warm_starts import WarmStart
from rl_core.storage.files import PARTIAL_SUFFIX, Format, damaged, lock_folder, write_atomically

FORMAT = Format("run", version=1)
RECORD_FILE = "run.json"
# These decide how long a run goes on and what it shows, but not what it learns.
FREE_ON_RESUME = (
    "train.steps",
    "train.checkpoint_every",
    "train.keep_checkpoints",
    "train.report_episodes",
)


class RunRecord(BaseModel):
    """What a run was started with."""

    id: str
    kind: str  # train, eval, table or launch
    task: str
    seed: int
    config: dict[str, Any]
    checkpoint: Path | None
    warm_starts: dict[str, WarmStart] = {}
    pinned: dict[str, str | None] = {}  # what a resume must keep, besides config, seed and scene
    replay: Path | None
    bags: list[Path] = []
    scene: Path | None
    assets: Path | None
    command: str
    started: str
    commit: str | None
    versions: dict[str, str]

    def config_layer(self) -> Layer:
        """Return the run's config for `resolve`."""
        return Layer("The config of the resumed run", self.config, stored=True)


class RunResult(NamedTuple):
    """How a training or an evaluation ended."""

    folder: Path  # absolute
    summary: dict[str, Any]  # as in its summary.json
    exit_status: int  # 0, or 128 + N after signal N


def read_record(run: Path) -> RunRecord | None:
    """Return the record in a run folder, or None if there is none."""
    path = run / RECORD_FILE
    if not path.is_file():
        return None
    try:
        return RunRecord.model_validate(FORMAT.read_json(path))
    except ValidationError as error:
        raise damaged(path, FORMAT, error) from error


def source_commit() -> str | None:
    """Return the commit of this code, marked `-dirty` if edited, or None outside a checkout."""
    here = Path(__file__).resolve()

    def git(*arguments: str) -> str:
        command = ["git", "--no-optional-locks", "-C", str(here.parent), *arguments]
        done = subprocess.run(command, capture_output=True, text=True, check=True, timeout=10)
        return done.stdout.strip()

    try:
        git("ls-files", "--error-unmatch", here.name)  # not some repository around an installation
        return git("rev-parse", "HEAD") + ("-dirty" if git("status", "-suno") else "")
    except (OSError, subprocess.SubprocessError):
        return None


def _versions() -> dict[str, str]:
    installed = {found.name: found.version for found in distributions() if found.name}
    return {"python": platform.python_version(), **dict(sorted(installed.items()))}


class RunFolder:
    """A run's folder, locked on entry. Only `begin` writes, so bad input leaves no trace."""

    def __init__(
        self,
        out: Path | None,
        setup: Setup,
        kind: str,
        seed: int,
        *,
        resume: bool = False,
        pinned: Mapping[str, str | None] | None = None,
        beside: Collection[str] = (),
    ) -> None:
        """`beside` names the subfolders that other nodes of the same launch may have made."""
        self._pinned = dict(pinned or {})
        self._beside = beside
        self.run_id = uuid.uuid4().hex
        self.seed = seed
        name = f"{setup.task_name}-{kind}-{datetime.now():%Y%m%d-%H%M%S}-{self.run_id[:4]}"
        self.path = (out or Path("runs", name)).absolute()
        self.record: RunRecord | None = None
        self.bags: list[Path] = []  # for the record, if the run learns from any
        self.replay: Path | None = None  # likewise, another run that it learns from
        self._setup = setup
        self.kind = kind
        self._resume = resume

    def __enter__(self) -> "RunFolder":
        self._created = not os.path.lexists(self.path)
        if self._resume and self._created:
            raise InputError(f"There is no run in {self.path}. Check the path, or do not resume.")
        self._lock = lock_folder(self.path, "run", self._claim)
        return self

    def __exit__(self, *_: object) -> None:
        if self._created:
            with suppress(OSError):
                self.path.rmdir()  # succeeds only if the run never began
        os.close(self._lock)

    def _claim(self) -> None:
        if not os.access(self.path, os.W_OK):
            raise InputError(f"{self.path} is not writable. Choose another folder.")
        if all(p.suffix == PARTIAL_SUFFIX or p.name in self._beside for p in self.path.iterdir()):
            return
        record = read_record(self.path)
        resumable = record is not None and record.kind == self.kind
        if record is None or not (resumable and self._resume):
            remedy = ", or add --resume" if resumable and self.kind == "train" else ""
            held = f"a run of `rl {record.kind}`" if record else "other files"
            raise InputError(f"{self.path} already holds {held}. Choose another folder{remedy}.")
        self._check_unchanged(record)
        self.record = record
        self.run_id = record.id
        for leftover in self.path.rglob(f".*{PARTIAL_SUFFIX}"):
            if leftover.is_file():
                leftover.unlink(missing_ok=True)

    def _check_unchanged(self, record: RunRecord) -> None:
        setup = self._setup
        settings = flatten(setup.config.model_dump(mode="json"))
        pairs = {
            "task": (record.task, setup.task_name),
            "seed": (record.seed, self.seed),
            "scene": (record.scene, setup.files.scene),
            "assets": (record.assets, setup.files.assets),
        }
        pairs |= {key: (record.pinned.get(key), now) for key, now in self._pinned.items()}
        stored = as_it_was(type(setup.config), Layer("The run", record.config)).values
        pairs |= {key: (was, settings.get(key)) for key, was in flatten(stored).items()}
        for key, (was, now) in pairs.items():
            if was != now and key not in FREE_ON_RESUME:
                scores = self.kind in ("eval", "table")
                other = "in another folder" if scores else "with this one as its checkpoint"
                raise InputError(
                    f"The run in {self.path} has {key} = {was}, not {now}. Resume it unchanged, "
                    f"or start a new run {other}."
                )

    def begin(self) -> RunRecord:
        """Write the record and the resolved config."""
        setup = self._setup
        config = setup.config.model_dump(mode="json")
        self.record = self.record or RunRecord(
            id=self.run_id,
            kind=self.kind,
            task=setup.task_name,
            seed=self.seed,
            config=config,
            checkpoint=setup.checkpoint,
            warm_starts=dict(setup.warm_starts),
            pinned=self._pinned,
            replay=self.replay.resolve() if self.replay else None,
            bags=self.bags,
            scene=setup.files.scene,
            assets=setup.files.assets,
            command=shlex.join(["rl", *sys.argv[1:]] if sys.argv[1:2] == [self.kind] else sys.argv),
            started=datetime.now(timezone.utc).isoformat(timespec="seconds"),
            commit=source_commit(),
            versions=_versions(),
        )
        self.record.config = config
        FORMAT.write_json(self.path / RECORD_FILE, self.record.model_dump(mode="json"))
        write_atomically(self.path / "config.yaml", config_yaml(setup.config).encode())
        return self.record
