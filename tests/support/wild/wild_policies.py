"""Cloth policies that ask for what no robot should do."""

import numpy as np

from rl_core.contracts.data import Decision
from rl_core.contracts.protocols import PolicyKind
from rl_tasks.cloth.primitives import lift_by


class Lifts:
    def __init__(self, x):
        self.pair = np.array([[-0.1, 0, 0.02], [x, 0, 0.02]])

    def act(self, queries):
        return [Decision(lift_by(self.pair)) for _ in queries]


NAN = PolicyKind(lambda config, device: Lifts(np.nan))
FAR = PolicyKind(lambda config, device: Lifts(2.5))
