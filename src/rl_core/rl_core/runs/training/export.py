"""Turns a checkpoint into weights to ship: float16, no optimiser, and a card."""

import shlex
from itertools import pairwise
from pathlib import Path
from typing import Any

from rl_core.contracts.errors import InputError
from rl_core.runs.reporting.episode_logger import read_summary
from rl_core.runs.reserved_scenes import check_may_pass_on
from rl_core.storage.checkpoints import (
    Checkpoint,
    find_checkpoint,
    read_checkpoint,
    weights_digest,
    write_checkpoint,
)

_SUFFIX = ".safetensors"
_SCORE_FIELDS = ("metrics", "policy", "stream", "split", "seed", "episodes")


def _without_run_folder(command: str) -> str:
    """Return a command without its --out, which tells others nothing about the weights."""
    pairs = pairwise(["", *shlex.split(command)])
    kept = [word for previous, word in pairs if "--out" not in (word.partition("=")[0], previous)]
    return shlex.join(kept)


def export_weights(run: Path, out: Path, evaluation: Path | None = None) -> dict[str, Any]:
    """Write a run's newest weights to `out`, with the score of `evaluation`. Return the card."""
    if out.suffix.lower() not in ("", _SUFFIX):
        raise InputError(
            f"Weights are exported only as safetensors, which {out} is not. End it in {_SUFFIX}."
        )
    if out.exists():
        raise InputError(f"{out} exists already. Remove it, or choose another name.")
    checkpoint = find_checkpoint(run)
    source = read_checkpoint(checkpoint)
    check_may_pass_on(checkpoint)
    card = dict(source.card)
    if "command" in card:
        card["command"] = _without_run_folder(card["command"])
    if evaluation is not None:
        if (summary := read_summary(evaluation)) is None:
            raise InputError(f"{evaluation} has no summary.json. Give the folder of an `rl eval`.")
        if summary.get("weights") != weights_digest(source.weights) or not summary.get("complete"):
            raise InputError(
                f"{evaluation} is not a finished evaluation of these weights. "
                f"Run `rl eval {source.task}` with {run} as the checkpoint."
            )
        card["score"] = {name: summary.get(name) for name in _SCORE_FIELDS}
    write_checkpoint(
        out, Checkpoint(source.task, source.config, source.weights, card), float16=True
    )
    return card
