"""The self-contained HTML page that shows a run to a person."""

import base64
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image

from rl_core.contracts.data import Array
from rl_core.contracts.protocols import ReportRow
from rl_core.runs.display import scenes_name
from rl_core.runs.reporting.scores import Score

DRAWN_EPISODES = 4
_HISTOGRAM_BINS = 20

# Each row's title, with the caption and WebP picture of each of its panels.
Drawing = Sequence[tuple[str, Sequence[tuple[str, bytes]]]]


@dataclass(frozen=True)
class EpisodeResult:
    """A scored episode, small enough to keep once its observations are gone."""

    score: Score
    drawing: Drawing = ()
    video: bytes | None = None  # WebP


def _webp(image: Array) -> bytes:
    content = io.BytesIO()
    Image.fromarray(image).save(content, "WEBP", quality=90, method=2)
    return content.getvalue()


def compressed(rows: Sequence[ReportRow]) -> Drawing:
    """Return report rows with their pictures compressed."""
    return [
        (row.title, [(panel.caption, _webp(panel.image)) for panel in row.panels]) for row in rows
    ]


def _histogram(values: Sequence[float]) -> dict[str, Any] | None:
    low, high = min(values, default=0.0), max(values, default=0.0)
    if np.isclose(low, high):
        return None
    counts, _ = np.histogram(values, _HISTOGRAM_BINS)
    return {"low": low, "high": high, "counts": counts.tolist()}


def render_page(template: str, **values: Any) -> str:
    """Return one of this folder's pages."""
    pages = Environment(
        loader=PackageLoader("rl_core.runs.reporting", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters["webp"] = lambda data: "data:image/webp;base64," + base64.b64encode(data).decode()
    pages.filters["figure"] = lambda value: "–" if value is None else f"{value:.3f}"
    return pages.get_template(template).render(values)


def render_report(summary: Mapping[str, Any], results: Sequence[EpisodeResult]) -> str:
    """Return the page for an `EpisodeLogger`'s summary and results."""
    headline = summary["headline_metric"]
    return render_page(
        "report.html.j2",
        summary=summary,
        scenes=scenes_name(summary),
        headline=headline,
        histogram=_histogram([result.score.metrics[headline] for result in results]),
        with_video=next((result for result in results if result.video), None),
        drawn=[result for result in results if result.drawing],
    )
