"""Writes up the entries of a sweep's folder as Markdown, JSON and a plot."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from pathlib import Path
from typing import Any

from rl_core.capabilities import curve_metrics
from rl_core.contracts.registry import policy_names
from rl_core.runs.display import curve_labels, format_difference, format_estimate
from rl_core.runs.reporting.plots import plot_episode_curves
from rl_core.runs.reporting.scores import (
    SCORES_FILE,
    Estimate,
    Score,
    paired_differences,
    read_scores,
    summarise,
)
from rl_core.runs.setup import Setup
from rl_core.storage.files import Format, damaged, write_atomically, write_json

FORMAT = Format("table", version=1)
MARKDOWN_FILE = "table.md"
JSON_FILE = "table.json"
PLOT_FILE = "table.png"
_ABSENT = "–"

Metrics = dict[str, Estimate]
_Format = Callable[[Estimate], str]


def _markdown(headings: Sequence[str], rows: Iterable[Sequence[str]], names: int) -> str:
    """Return a table whose first `names` columns are text, and whose others are figures."""
    rule = ["---"] * names + ["---:"] * (len(headings) - names)
    return "\n".join(f"| {' | '.join(row)} |" for row in (headings, rule, *rows))


@dataclass(frozen=True)
class SweepResults:
    """The scores of every entry that has any, by (policy, split)."""

    folder: Path
    base: Setup
    entries: Mapping[tuple[str, str], list[Score]]

    @classmethod
    def read(cls, folder: Path, base: Setup) -> "SweepResults":
        """Read a sweep's folder, whichever commands filled it."""
        entries = {}
        for policy in policy_names(base.task_name):
            for split in base.task.splits:
                path = folder / policy / split / SCORES_FILE
                if path.is_file() and (scores := read_scores(path.parent, growing=True)):
                    if [score.key.index for score in scores] != list(range(len(scores))):
                        raise damaged(path, "scores", "its episodes are not 0, 1, 2 and so on")
                    entries[policy, split] = scores
        return cls(folder, base, entries)

    @cached_property
    def metrics(self) -> dict[str, dict[str, Metrics]]:
        """The estimates, by split and policy."""
        found: dict[str, dict[str, Metrics]] = {split: {} for split in self.base.task.splits}
        for (policy, split), scores in self.entries.items():
            found[split][policy] = summarise(scores)
        return {split: policies for split, policies in found.items() if policies}

    @cached_property
    def differences(self) -> dict[str, dict[str, dict[str, Metrics]]]:
        """By split, each policy minus each later one, on the scenes that both have played."""
        found: dict[str, dict[str, dict[str, Metrics]]] = {split: {} for split in self.metrics}
        for split, policies in self.metrics.items():
            for first, second in combinations(policies, 2):
                a, b = self.entries[first, split], self.entries[second, split]
                difference = paired_differences(a[: len(b)], b[: len(a)])
                found[split].setdefault(first, {})[second] = difference
        return found

    def summary(self) -> dict[str, Any]:
        """Return what table.json holds."""
        episodes = {
            split: {policy: len(self.entries[policy, split]) for policy in policies}
            for split, policies in self.metrics.items()
        }
        return {
            "task": self.base.task_name,
            "headline_metric": self.base.task.headline_metric,
            "curve_metrics": curve_metrics(self.base.task),
            "episodes": episodes,
            "metrics": self.metrics,
            "differences": self.differences,
            **FORMAT.header,
        }

    def markdown(self) -> str:
        """Return the headline of each entry, its curve, and the paired differences."""
        headline = self.base.task.headline_metric
        policies = list(dict.fromkeys(policy for policy, _ in self.entries))
        counts = [len(scores) for scores in self.entries.values()]
        least, most = min(counts), max(counts)
        episodes = f"{least} to {most}" if least < most else str(most)
        means = {f"`{p}`": [each.get(p) for each in self.metrics.values()] for p in policies}
        parts = [
            f"`{headline}`: the mean of {episodes} episodes, and its 95% interval.",
            self._by_split("Policy", means, format_estimate),
            "The course of an episode. All policies play the same scenes.",
            self._curves(),
        ]
        if len(policies) > 1:
            note = f"Paired differences in `{headline}`. A * marks an interval that excludes zero."
            pairs = {
                f"`{a}` − `{b}`": [each.get(a, {}).get(b) for each in self.differences.values()]
                for a, b in combinations(policies, 2)
            }
            parts += [note, self._by_split("Policies", pairs, format_difference)]
        return "\n\n".join(parts) + "\n"

    def _by_split(
        self, heading: str, rows: Mapping[str, Sequence[Metrics | None]], show: _Format
    ) -> str:
        """Return a table of the headline metric, with a column for each split."""
        headline = self.base.task.headline_metric
        lines = [
            [name, *(show(metrics[headline]) if metrics else _ABSENT for metrics in row)]
            for name, row in rows.items()
        ]
        return _markdown([heading, *(f"`{split}`" for split in self.metrics)], lines, names=1)

    def _curves(self) -> str:
        curve = curve_metrics(self.base.task)
        labels = [
            label.capitalize() for label in curve_labels(curve, self.base.task.headline_metric)
        ]
        rows = [
            [f"`{split}`", f"`{policy}`", str(len(self.entries[policy, split]))]
            + [format_estimate(metrics[name]) for name in curve]
            for split, policies in self.metrics.items()
            for policy, metrics in policies.items()
        ]
        return _markdown(["Split", "Policy", "Episodes", *labels], rows, names=2)

    def write(self) -> None:
        """Write the three files, if there is anything to show."""
        if not self.entries:
            return
        task = self.base.task
        write_atomically(self.folder / MARKDOWN_FILE, self.markdown().encode())
        write_json(self.folder / JSON_FILE, self.summary())
        picture = plot_episode_curves(self.metrics, curve_metrics(task), task.headline_metric)
        write_atomically(self.folder / PLOT_FILE, picture)
