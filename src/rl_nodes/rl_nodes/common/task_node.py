"""A node that builds a task from its parameters, and tells the other nodes its settings."""

from rl_core.runs.resolution import SetupRequest, WeightsSource, resolve
from rl_core.runs.setup import Setup
from rl_nodes.common.node import Node
from rl_nodes.common.settings_check import SettingsCheck, settings_of


class TaskNode(Node):
    """A node for whichever task its parameters name."""

    is_leader = False  # it plays the episodes, and reports the results as those of its own settings
    settings_check: SettingsCheck  # from `resolve_setup` on

    def resolve_setup(
        self, *, scene: bool = False, device: bool = False, drivers: bool = False
    ) -> Setup:
        """Build the task. A node says which of `scene`, `device` and `drivers` it depends on."""
        recorded = None
        if (bag := self.path_parameter("bag")) and not self.parameter("mapping"):
            # Imported only now, since these take a second that other graphs need not wait.
            from rl_core.runs.training.bag_reading import first_run
            from rl_core.storage.bags.bag import Bag

            _, recorded = first_run(Bag(bag))
        shipped = self.parameter("shipped_weights")
        setup = resolve(
            SetupRequest(
                self.parameter("task"),
                policy=self.parameter("policy") or None,
                mode=self.parameter("mode") or None,
                checkpoint=self.path_parameter("checkpoint"),
                config=self.path_parameter("config"),
                weights=WeightsSource.SHIPPED if shipped else WeightsSource.FRESH,
                scene=self.path_parameter("scene") if scene else None,
                assets=self.path_parameter("assets") if scene else None,
                device=self.parameter("device") if device else "cpu",
                recorded=recorded,
                rig=self.path_parameter("rig"),
            )
        )
        has_drivers = (drivers or self.is_leader) and self.parameter("rig")
        kind = self.parameter("drivers") if has_drivers else None
        settings = settings_of(setup, scene=scene, weights=device or self.is_leader, drivers=kind)
        self.settings_check = SettingsCheck(self, settings)
        return setup
