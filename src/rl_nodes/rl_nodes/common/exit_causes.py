"""Passes why a node ended to the others that one launcher started, for the run's report.

`ros2 launch` imports this in a Python that may lack our libraries, so it uses none.
"""

import os
from contextlib import suppress
from pathlib import Path

FOLDER_VARIABLE = "RL_CAUSES"  # names a folder of the launcher's, with a file for each node


def note_cause(node: str, cause: str, folder: str | None = None) -> None:
    """Keep why a node has ended, unless that is already known."""
    if folder := folder or os.environ.get(FOLDER_VARIABLE):
        with suppress(OSError), Path(folder, node).open("xb") as file:
            file.write(cause.encode(errors="replace"))


def noted_causes() -> list[str]:
    """Return why other nodes have ended, the earliest first."""
    with suppress(KeyError, OSError):
        files = sorted(Path(os.environ[FOLDER_VARIABLE]).iterdir(), key=os.path.getmtime)
        return [file.read_text("utf-8") for file in files]
    return []
