"""The drop in our solver, with the step, the fabric and the air that the tasks use."""

from rl_bringup.benchmarks.cloth_engines.drop import FRICTION, MASS, SIDE, Drop
from rl_bringup.benchmarks.cloth_engines.trials import Engine
from rl_core.contracts.data import Array
from rl_core.sim.cloth.material import Material
from rl_core.sim.cloth.solver import PERIOD, Cloth


class OurCloth(Engine):
    """Simulates the drop in our solver."""

    period = PERIOD

    def __init__(self, drop: Drop) -> None:
        material = Material(MASS / SIDE**2, table_friction=FRICTION, cloth_friction=FRICTION)
        self._cloth = Cloth(drop.mesh, material)
        self._cloth.put(drop.start)
        self.step = self._cloth.substep  # seconds

    def advance(self) -> None:
        """Simulate one period, which is many of the solver's steps."""
        self._cloth.settle(PERIOD)

    def vertices(self) -> Array:
        return self._cloth.vertices
