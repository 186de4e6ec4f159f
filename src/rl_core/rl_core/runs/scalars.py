"""Writes figures for TensorBoard and reads them back, without importing PyTorch or TensorFlow."""

import time
from collections.abc import Mapping
from pathlib import Path

from tensorboard.backend.event_processing.event_accumulator import SCALARS, EventAccumulator
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.event_file_writer import EventFileWriter

SCALARS_FOLDER = "tensorboard"


class ScalarLog:
    """Curves over samples, in a run folder's tensorboard/."""

    def __init__(self, run: Path, first_step: int) -> None:
        self._writer = EventFileWriter(str(run / SCALARS_FOLDER))
        # Makes TensorBoard drop what a killed run logged after its last checkpoint.
        restart = SessionLog(status=SessionLog.START)
        self._writer.add_event(Event(wall_time=time.time(), step=first_step, session_log=restart))

    def add(self, group: str, figures: Mapping[str, float], step: int) -> None:
        """Add a point to the curve `group/NAME` of each figure."""
        values = [Summary.Value(tag=f"{group}/{k}", simple_value=v) for k, v in figures.items()]
        self._writer.add_event(
            Event(wall_time=time.time(), step=step, summary=Summary(value=values))
        )
        self._writer.flush()

    def close(self) -> None:
        """Write what is left."""
        self._writer.close()


def read_scalars(run: Path) -> dict[str, dict[int, float]]:
    """Return each curve `group/NAME` of a run as its values by samples, in that order."""
    if not (run / SCALARS_FOLDER).is_dir():
        return {}
    events = EventAccumulator(str(run / SCALARS_FOLDER), {SCALARS: 0}).Reload()  # 0 keeps all
    return {
        tag: dict(sorted({point.step: point.value for point in events.Scalars(tag)}.items()))
        for tag in events.Tags()[SCALARS]
    }
