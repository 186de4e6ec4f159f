"""The networks of one learner, by role."""

from collections.abc import Iterable
from typing import TypeVar

from rl_core.contracts.data import Array, Arrays, Weights
from rl_core.contracts.errors import InputError
from rl_core.learning.regression import RegressionTrainer
from rl_core.learning.tensors import prefixed, under

Part = TypeVar("Part", bound=RegressionTrainer)


class RegressionTrainers(dict[str, Part]):
    """Samples come with their role. Those of a role that it lacks are left out."""

    def add(self, samples: Iterable[tuple[str, Arrays]], *, held_out: bool = False) -> None:
        """Keep samples to learn from, or only for `held_out_losses`."""
        for role, sample in samples:
            if role in self:
                (self[role].held_out if held_out else self[role].samples).add(sample)

    def held_out_losses(self) -> dict[str, float]:
        """Return the loss of each network that has held-out samples."""
        return {f"{k}/loss": part.held_out_loss() for k, part in self.items() if len(part.held_out)}

    def weights(self) -> dict[str, Array]:
        """Return every network's tensors."""
        return _joined(prefixed(role, part.weights()) for role, part in self.items())

    def warm_start(self, weights: Weights, policy: str) -> list[str]:
        """Start from those networks that `weights` hold, and return their roles."""
        given = {role: found for role in self if (found := under(role, weights.tensors))}
        if not given:
            roles = " or ".join(self)
            raise InputError(
                f"The weights hold no {roles} network, and {policy} learns no other. "
                f"Start from a policy that learns its {roles}."
            )
        for role, tensors in given.items():
            self[role].warm_start(tensors)
        return list(given)

    def state(self) -> dict[str, Array]:
        """Return all that an exact resume needs, apart from the samples."""
        return _joined(prefixed(role, part.state()) for role, part in self.items())

    def restore(self, state: Arrays) -> None:
        """Resume from `state`."""
        for role, part in self.items():
            part.restore(under(role, state))


def _joined(groups: Iterable[Arrays]) -> dict[str, Array]:
    return {name: array for group in groups for name, array in group.items()}
