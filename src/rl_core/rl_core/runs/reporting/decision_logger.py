"""Writes down what a policy would have done with the observations of a bag."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from rl_core.capabilities import DrawsDecisions
from rl_core.contracts.data import Action, Arrays, Chooser, Decision, Transition
from rl_core.contracts.protocols import Panel, ReportRow
from rl_core.runs.reporting.episode_logger import REPORT_FILE, SUMMARY_FILE
from rl_core.runs.reporting.report import compressed, render_page
from rl_core.runs.setup import Setup
from rl_core.storage.checkpoints import weights_digest
from rl_core.storage.files import Format, write_atomically, write_json
from rl_core.storage.spreadsheets import write_row

FORMAT = Format("decisions", version=1)
DECISIONS_FILE = "decisions.csv"
DRAWN_DECISIONS = 60
_COLUMNS = ("stamp", "run", "episode", "step", "primitive", "parameters", "recorded", "same")


def _same(first: Action, second: Action) -> bool:
    return first.primitive == second.primitive and all(
        np.allclose(values, second.parameters[name], atol=1e-6)
        for name, values in first.parameters.items()
    )


def _chosen(recorded: Transition) -> Action:
    """Return the action that was chosen. The executed one is a measurement, unless overruled."""
    overruled = recorded.decision.chooser == Chooser.OPERATOR
    return recorded.executed if overruled else recorded.decision.action


def _agrees(decision: Decision, recorded: Transition) -> bool | None:
    """Return whether a decision is the recorded one, or None if there was no choice to compare.

    An action with no parameters was forced, like the `place` that ends every round, if it follows
    an operator's refusal, or if both policies took it without weighing anything.
    """
    chosen = _chosen(recorded)
    same = _same(decision.action, chosen)
    refused = recorded.decision.chooser == Chooser.OPERATOR
    weighed = decision.extras or recorded.decision.extras
    if not chosen.parameters and (refused or (same and not weighed)):
        return None
    return same


@dataclass
class DecisionLogger:
    """A CSV row for each decision; `save` adds a summary and a page with the first ones."""

    folder: Path
    setup: Setup
    bag: Path
    pictures: bool

    def __post_init__(self) -> None:
        self.count = 0
        self._compared = 0  # decisions for which the bag has a real choice
        self._agreed = 0
        self._drawn: list[Any] = []

    def add(
        self, stamp: int, observation: Arrays, decision: Decision, recorded: Transition | None
    ) -> None:
        """Note a decision on what was seen at `stamp` nanoseconds, beside the recorded one."""
        action = decision.action
        time = f"{stamp // 10**9}.{stamp % 10**9:09d}"
        parameters = json.dumps({name: array.tolist() for name, array in action.parameters.items()})
        row: dict[str, Any] = {
            "stamp": time,
            "primitive": action.primitive,
            "parameters": parameters,
        }
        title = f"At {time[:-6]} s: {action.primitive}"
        if recorded is not None:
            same = _agrees(decision, recorded)
            done = _chosen(recorded).primitive
            row |= {"run": recorded.run, "episode": recorded.episode.index, "step": recorded.step}
            row["recorded"] = done
            title = f"Episode {row['episode']}, step {recorded.step}: {action.primitive}"
            if same is None:
                title += f"; the recorded {done} was forced"
            else:
                self._compared += 1
                self._agreed += same
                row["same"] = int(same)
                title += ", as recorded" if same else f"; the recorded {done} differs"
        write_row(self.folder / DECISIONS_FILE, _COLUMNS, row, first=not self.count)
        self.count += 1
        if self.pictures and self.count <= DRAWN_DECISIONS:
            self._drawn += compressed([ReportRow(title, self._panels(observation, decision))])

    def _panels(self, observation: Arrays, decision: Decision) -> list[Panel]:
        if isinstance(self.setup.task, DrawsDecisions):
            return list(self.setup.task.draw_decision(observation, decision))
        return [Panel("Camera", observation["color"])] if "color" in observation else []

    def save(self, notes: list[str], cause: str | None = None) -> None:
        """Write the summary and the page. `cause` is why the bag was not played to its end."""
        setup = self.setup
        summary = {
            "decisions": self.count,
            "compared": self._compared,
            "same_as_recorded": self._agreed / self._compared if self._compared else None,
            "bag": str(self.bag),
            "task": setup.task_name,
            "policy": setup.config.policy,
            "checkpoint": str(setup.checkpoint) if setup.checkpoint else None,
            "weights": weights_digest(setup.weights) if setup.weights else None,
            "notes": notes,
            "complete": cause is None,
            "cause": cause,
            **FORMAT.header,
        }
        write_json(self.folder / SUMMARY_FILE, summary)
        if self.pictures:
            page = render_page("decisions.html.j2", summary=summary, drawn=self._drawn)
            write_atomically(self.folder / REPORT_FILE, page.encode(errors="replace"))
