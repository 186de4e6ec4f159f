"""Keeps the generated scenes that scores are measured on away from every learner."""

from collections.abc import Callable
from pathlib import Path

from rl_core.contracts.data import Stream, Transition
from rl_core.contracts.errors import InputError
from rl_core.contracts.specs import SpecError
from rl_core.runs.folder import read_record
from rl_core.runs.setup import Setup
from rl_core.storage.checkpoints import CHECKPOINT_FOLDER, read_checkpoint
from rl_core.storage.replay import list_shards, read_first

PHYSICAL = "physical"  # in the truth: whether the drivers were real, and not simulated
REMEDY = "Record with explore:=true, which plays training scenes."


def is_reserved(transition: Transition) -> bool:
    """Return whether a transition shows a generated test or validation scene.

    A real robot's episodes have a key too, but it chose no scene: no evaluation can replay them.
    """
    truth = transition.truth
    # Of recordings without the mark, real arms' have a review, and a real base's no true pose.
    looks_physical = "review" in truth or ("tally" in truth and "pose" not in truth)
    physical = truth.get(PHYSICAL, looks_physical)
    return transition.episode.stream != Stream.TRAIN and not physical


def _may_be_reserved(transition: Transition) -> bool:
    """Also count a workcell's recording without the mark, which may be one of `drivers:=sim`."""
    is_unmarked = "review" in transition.truth and PHYSICAL not in transition.truth
    return is_reserved(transition) or (is_unmarked and transition.episode.stream != Stream.TRAIN)


def check_not_reserved(transition: Transition) -> None:
    """Raise `SpecError` if nothing may learn from a transition."""
    if is_reserved(transition):
        stream = transition.episode.stream.value
        raise SpecError(f"It shows a {stream} scene, which is kept for scores. {REMEDY}")


def _learned_seeds(
    checkpoint: Path, counts: Callable[[Transition], bool]
) -> set[tuple[Stream, int]]:
    """Return the streams and seeds of the reserved scenes in a checkpoint's own replay."""
    run = checkpoint.parent.parent
    record = read_record(run) if checkpoint.parent.name == CHECKPOINT_FOLDER else None
    if record is None or not (record.bags or record.replay or record.kind == "launch"):
        return set()  # it has collected all of its episodes itself
    learned = list_shards(run)[: read_checkpoint(checkpoint).card.get("episodes")]
    firsts = filter(None, map(read_first, learned))
    return {(each.episode.stream, each.episode.seed) for each in firsts if counts(each)}


def check_may_pass_on(checkpoint: Path) -> None:
    """Raise `InputError` if weights know reserved scenes: their offspring would not show it."""
    if _learned_seeds(checkpoint, is_reserved):
        raise InputError(
            f"{checkpoint} has learned from test scenes, so that scores of what comes from it "
            f"would be too good. Train it anew. {REMEDY}"
        )


def check_unseen(setup: Setup, stream: Stream, seed: int) -> None:
    """Raise `InputError` if the weights have learned from the scenes that are to be scored."""
    if setup.checkpoint and (stream, seed) in _learned_seeds(setup.checkpoint, _may_be_reserved):
        raise InputError(
            f"{setup.checkpoint} has learned from the {stream.value} scenes of seed {seed}. "
            "Score it with another seed."
        )
