"""What every arm task offers."""

from rl_core.capabilities import (
    ChecksReach,
    DesignsRigs,
    DrawsDecisions,
    EditsActions,
    HasDefaultRig,
    HasFakeArmScene,
    RunsOnArms,
)
from rl_core.contracts.protocols import Task


class ArmTask(
    Task,
    RunsOnArms,
    HasFakeArmScene,
    HasDefaultRig,
    ChecksReach,
    DesignsRigs,
    DrawsDecisions,
    EditsActions,
):
    """A task that runs in its simulator, on fake drivers and on real arms."""
