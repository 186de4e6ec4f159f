"""An episode's metrics, and the line that tells of each round."""

from collections.abc import Mapping

from rl_core.contracts.data import Chooser, Episode, Transition
from rl_tasks.cloth.agent.round_policy import left_as_flat
from rl_tasks.cloth.primitives import GRASPS


def coverages(episode: Episode) -> list[float]:
    """Return the true coverage at the start and after each finished round."""
    placed = [step.next_truth for step in episode if step.executed.primitive == "place"]
    return [float(truth["coverage"]) for truth in (episode[0].truth, *placed)]


def _held(grasp: Transition) -> bool:
    """Return whether every gripper that a grasp closed took hold of the cloth."""
    holding = grasp.next_observation["holding"]
    return bool(holding.all() if grasp.executed.primitive == "lift" else holding.any())


def _mishap(episode: Episode) -> str:
    """Return why the round that has just ended could not unfold the cloth, if there is a reason."""
    moves = int(episode[-1].observation["moves"])
    if episode[-1].decision.chooser == Chooser.OPERATOR:
        return " (ended by the operator)"
    if moves == 0:
        return " (left as flat)" if left_as_flat(episode[-1]) else " (no valid grasp)"
    held = all(_held(step) for step in episode[-1 - moves :] if step.executed.primitive in GRASPS)
    return "" if held else " (a gripper missed)"


def metrics(episode: Episode, rounds: int) -> Mapping[str, float]:
    """Score coverage round by round, and the share of the rounds with a grasp to make that held."""
    initial, *placed = coverages(episode)
    final = float(episode[-1].next_truth["coverage"])
    held = [_held(step) for step in episode if step.executed.primitive in GRASPS]
    # An episode may end early, or within a round.
    played = max(len(placed) - sum(map(left_as_flat, episode)), len(held), 1)
    placed += [final] * (rounds - len(placed))
    return {
        "coverage": final,
        "initial_coverage": initial,
        **{f"coverage_round_{number}": value for number, value in enumerate(placed, 1)},
        "grasp_success": sum(held) / played,
        "missed_grasps": len(held) - sum(held),
        "interventions": sum(step.decision.chooser == Chooser.OPERATOR for step in episode),
    }


def progress(episode: Episode, rounds: int) -> str | None:
    """Tell the coverage whenever a round ends."""
    if episode[-1].executed.primitive != "place":
        return None
    values = coverages(episode)
    number = f"{len(values) - 1}/{rounds}"
    return f"round {number}: coverage {values[-2]:.0%} → {values[-1]:.0%}{_mishap(episode)}"
