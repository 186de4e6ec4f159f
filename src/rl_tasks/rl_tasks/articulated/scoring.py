"""An episode's metrics, and its lines of progress."""

from dataclasses import fields

import numpy as np

from rl_core.contracts.data import Chooser, Episode, Transition
from rl_tasks.articulated.assets.generated import CATEGORIES, categories_of
from rl_tasks.articulated.config import ArticulatedConfig
from rl_tasks.articulated.perceiver import EMPTY, UNKNOWN
from rl_tasks.articulated.primitives import ATTACH, DRAG, STOP
from rl_tasks.articulated.sim.goals import LeftOut

SUCCESS = 0.1  # the share of the joint error that may be left


def metrics(episode: Episode, config: ArticulatedConfig) -> dict[str, float | None]:
    """Score a whole episode. A generated object also counts for its category."""
    drags = [step for step in episode if step.executed.primitive == DRAG]
    truth = episode[-1].next_truth
    novel = sum(bool(step.next_truth["novel"]) for step in drags)
    if config.mode == "goal":
        scores = {"success": float(truth["error"] < SUCCESS), "error": float(truth["error"])}
    else:
        # Stopping short of the limit is standing still for the drags that would have got there.
        travel_left = float(drags[-1].next_truth.get("way_left", 0)) if drags else 0
        steps = min(len(drags) + int(travel_left / config.cup.longest_drag), config.max_drags)
        scores = {"novel_states": novel / max(steps, len(drags), 1), "states_found": novel}
    name, headline = next(iter(scores.items()))
    left_out = {}
    if config.mode == "goal":  # a robot counts none, and nor does training
        for count in (each.name for each in fields(LeftOut)):
            left_out[count] = int(truth[count]) if count in truth else None
    by_category = {}
    if truth["category"] >= 0:
        category = CATEGORIES[truth["category"]]
        for each in categories_of(episode[0].episode.split):
            by_category[f"{name}_{each}"] = headline if each == category else None
    return {
        **scores,
        "drags": len(drags),
        "attachments": sum(step.executed.primitive == ATTACH for step in episode),
        "interventions": sum(step.decision.chooser == Chooser.OPERATOR for step in episode),
        **left_out,
        **by_category,
    }


def result(step: Transition) -> str:
    """Say what an action did."""
    primitive = step.executed.primitive
    after = step.next_observation
    if primitive == ATTACH and not after["attached"]:
        return "attach: the arm has no safe way there"
    if primitive == STOP and np.isin(after["depth"], (UNKNOWN, EMPTY)).all():
        return "stop: no object is in view; check the settings under `view`"
    if primitive == DRAG:
        stroke = step.executed.parameters["stroke"]
        travel = after["travel"]
        return (
            f"drag: {1000 * np.linalg.norm(travel):.0f} of {1000 * np.linalg.norm(stroke):.0f} mm"
        )
    if primitive != ATTACH and after["has_goal"]:
        return f"{primitive}: {float(step.next_truth['error']):.0%} of the error is left"
    return primitive
