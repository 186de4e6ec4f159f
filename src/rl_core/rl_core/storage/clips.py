"""Turns observations from outside, such as a video's frames, into an episode to learn from."""

import hashlib
from collections.abc import Sequence
from itertools import pairwise

from rl_core.contracts.data import Action, Arrays, Decision, Episode, EpisodeKey, Stream, Transition


def clip_episode(clip: Sequence[Arrays], split: str, idle: Action, truth: Arrays) -> Episode:
    """Return an episode that is named by its content. It has no end, so that it gets no score."""
    content = b"".join(array.tobytes() for each in clip for array in each.values())
    run = hashlib.sha256(content).hexdigest()[:32]
    key = EpisodeKey(Stream.TRAIN, split, seed=int(run[:8], 16), index=0)
    return [
        Transition(
            run=run,
            episode=key,
            step=step,
            stage=idle.primitive,
            observation=observation,
            truth=truth,
            decision=Decision(idle),
            executed=idle,
            next_observation=next_observation,
            next_truth=truth,
            terminated=False,
            truncated=False,
        )
        for step, (observation, next_observation) in enumerate(pairwise(clip))
    ]
