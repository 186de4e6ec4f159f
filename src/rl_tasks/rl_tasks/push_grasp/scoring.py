"""An episode's metrics, after VPG's and VFT's, and its lines of progress."""

from rl_core.contracts.data import Chooser, Episode, Transition
from rl_tasks.push_grasp.changes import is_too_tall
from rl_tasks.push_grasp.config import PushGraspConfig
from rl_tasks.push_grasp.primitives import GRASP, STOP


def metrics(episode: Episode) -> dict[str, float | None]:
    """Score a whole episode. Grasp success and efficiency count only in completed ones."""
    actions = [step for step in episode if step.executed.primitive != STOP]
    grasps = [
        bool(step.next_observation["carried"])
        for step in actions
        if step.executed.primitive == GRASP
    ]
    truth = episode[-1].next_truth
    retrieving = episode[0].observation["retrieving"]
    grasp_success = None
    efficiency = None
    if truth["complete"] and grasps:
        grasp_success = sum(grasps) / len(grasps)
        wanted = 1 if retrieving else int(truth["lifted"])
        efficiency = wanted / len(actions)
    return {
        "completion": float(truth["complete"]),
        "actions": len(actions) or None,
        "interventions": sum(step.decision.chooser == Chooser.OPERATOR for step in episode),
        "all_lifted": None if retrieving else float(truth["complete"]),
        "grasp_success": grasp_success,
        "efficiency": efficiency,
    }


def result(config: PushGraspConfig, step: Transition) -> str:
    """Say what an action did."""
    primitive = step.executed.primitive
    seen = step.observation
    retrieving = seen["retrieving"]
    if primitive == STOP:
        if step.decision.chooser == Chooser.OPERATOR:
            return "stop"
        if is_too_tall(config, seen["height"]):
            return "stop: something is higher than primitives.travel_height"
        if not retrieving:
            return f"stop: {'nothing is in reach' if seen['mask'].any() else 'the table is empty'}"
        shows = step.decision.state.get("target", seen["mask"]).any()
        return f"stop: the target is {'out of reach' if shows else 'not seen'}"
    if primitive != GRASP:
        return primitive
    if not step.next_observation["carried"]:
        return "grasp: missed"
    if retrieving:
        return f"grasp: lifted {'the target' if step.next_truth['complete'] else 'something else'}"
    return f"grasp: {step.next_truth['lifted']} lifted"
