"""Writes figures for TensorBoard and reads them back, without importing PyTorch or TensorFlow."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tensorboard.backend.event_processing.event_accumulator import SCALARS, EventAccumulator
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from rl_core.storage.files import writing

SCALARS_FOLDER = "tensorboard"


class ScalarLog:
    """Curves over samples, in a run folder's tensorboard/."""

    def __init__(self, run: Path, first_step: int) -> None:
        self._path = run / SCALARS_FOLDER / f"events.out.tfevents.{time.time_ns() / 1e9:.6f}"
        self._write(file_version="brain.Event:2")
        # Makes TensorBoard drop what a killed run logged after its last checkpoint.
        self._write(step=first_step, session_log=SessionLog(status=SessionLog.START))

    def add(self, group: str, figures: Mapping[str, float], step: int) -> None:
        """Add a point to the curve `group/NAME` of each figure."""
        values = [Summary.Value(tag=f"{group}/{k}", simple_value=v) for k, v in figures.items()]
        self._write(step=step, summary=Summary(value=values))

    def _write(self, **fields: Any) -> None:
        # TensorBoard's own writer is a thread, which dies of a full disk with a traceback.
        with writing(self._path):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("ab") as file:
                RecordWriter(file).write(Event(wall_time=time.time(), **fields).SerializeToString())


def read_scalars(run: Path) -> dict[str, dict[int, float]]:
    """Return each curve `group/NAME` of a run as its values by samples, in that order."""
    if not (run / SCALARS_FOLDER).is_dir():
        return {}
    events = EventAccumulator(str(run / SCALARS_FOLDER), {SCALARS: 0}).Reload()  # 0 keeps all
    return {
        tag: dict(sorted({point.step: point.value for point in events.Scalars(tag)}.items()))
        for tag in events.Tags()[SCALARS]
    }
