"""The rewards of grasping and pushing: the labels that the value networks learn to predict.

There are two rules for pushes, `standard` and `goal`. The goal-conditioned rule's rewards are
divided by the 20 that it gives a good grasp, so that one network serves both.
"""

from dataclasses import dataclass

from rl_core.contracts.data import Transition
from rl_tasks.push_grasp.config import LabelConfig, PushGraspConfig, Rule
from rl_tasks.push_grasp.primitives import GRASP

_SPREAD_LABEL = 0.8
_GOAL_BETTER = 1 / 20
_GOAL_SPREAD = 0.5 / 20
_WORTH_TRYING = 0.05  # under this, one grasp's value over another's is only noise


@dataclass
class PushResult:
    """What a push did. Values are the best of their kind that the masks allow, or 0."""

    changed: bool
    spread: float  # m²; see `changes.spread`
    grasp_before: float = 0.0
    grasp_after: float = 0.0
    push_after: float = 0.0


def rule_of(config: PushGraspConfig, retrieving: bool) -> Rule:
    """Return the label rule of an episode's goal."""
    return config.agent.labels.retrieve if retrieving else config.agent.labels.clear


def grasp_label(step: Transition) -> float:
    """Return a grasp's reward: 1 if it lifted what was wanted, and else 0."""
    if step.observation["retrieving"]:
        return float(step.next_truth["complete"])
    return float(step.next_truth["lifted"] > step.truth["lifted"])


def push_label(config: LabelConfig, rule: Rule, result: PushResult) -> float:
    """Return a push's label: its reward, joined with the discounted value of what can follow."""
    if not result.changed or result.spread < -config.huddled_area:
        return 0.0
    before = result.grasp_before
    after = result.grasp_after
    future = config.discount * min(max(after, result.push_after), 1)
    if not config.push_rewards:
        return future
    better = after > max(config.better_grasp * before, _WORTH_TRYING)
    apart = result.spread > config.spread_area
    if rule == "goal":
        return max(_GOAL_BETTER if better else 0.0, _GOAL_SPREAD if apart else 0.0) + future
    improvement = (before + after) / 2 if better else 0.0
    return max(improvement, _SPREAD_LABEL if apart else 0.0, future)


def label_weight(rule: Rule, primitive: str, label: float) -> float:
    """Return how much a sample counts in the loss."""
    if label <= 0:
        return 1.0
    if rule == "standard":
        return 2.0
    return 4.0 if primitive == GRASP else 1.0
