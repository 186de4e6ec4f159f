"""The drop in PyBullet's deformable world. docs/benchmarks.md explains the settings."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.spatial import KDTree
from trimesh import Trimesh

from rl_bringup.benchmarks.cloth_engines.drop import FRICTION, MASS, Drop
from rl_bringup.benchmarks.cloth_engines.trials import Engine
from rl_core.contracts.data import Array
from rl_core.sim.bullet import connect, silenced

_DAMPING = 0.02  # N s/m
# Springs are explicit and damping is implicit, which holds them up to 2 × damping / step.
_STIFFNESS_SHARE = 1.6
_MARGIN_SHARE = 0.25  # of the spacing
_SOLVER_ITERATIONS = 10


class PyBulletCloth(Engine):
    """Simulates the drop in PyBullet."""

    STEPS = (0.012, 0.01, 0.0075, 0.006, 0.005, 0.004, 0.003, 0.002, 0.001)  # seconds

    def __init__(self, drop: Drop, step: float) -> None:
        self.period = step
        self._bullet = bullet = connect()
        bullet.resetSimulation(bullet.RESET_USE_DEFORMABLE_WORLD)
        bullet.setGravity(0, 0, -9.81)
        bullet.setPhysicsEngineParameter(fixedTimeStep=step, numSolverIterations=_SOLVER_ITERATIONS)
        box = bullet.createCollisionShape(bullet.GEOM_BOX, halfExtents=(2, 2, 0.5))
        table = bullet.createMultiBody(0, box, basePosition=(0, 0, -0.5))
        bullet.changeDynamics(table, -1, lateralFriction=1)  # it multiplies the cloth's
        with TemporaryDirectory() as folder, silenced():
            # With no bending springs, the wavy sheet has the rest lengths of the flat one.
            path = str(Path(folder, "sheet.obj"))
            Trimesh(drop.start, drop.mesh.triangles, process=False).export(path)
            self._cloth = bullet.loadSoftBody(
                path,
                mass=MASS,
                collisionMargin=_MARGIN_SHARE * drop.spacing,
                useMassSpring=True,
                useBendingSprings=False,
                springElasticStiffness=_STIFFNESS_SHARE * _DAMPING / step,
                springDampingStiffness=_DAMPING,
                springDampingAllDirections=True,
                frictionCoeff=FRICTION,
                useFaceContact=False,
                useSelfCollision=True,
            )
        # The loader numbers vertices in the order in which faces name them.
        self._node_of_vertex = KDTree(self._nodes()).query(drop.start)[1]

    def advance(self) -> None:
        self._bullet.stepSimulation()

    def vertices(self) -> Array:
        return np.asarray(self._nodes()[self._node_of_vertex])

    def _nodes(self) -> Array:
        bullet = self._bullet
        return np.array(bullet.getMeshData(self._cloth, flags=bullet.MESH_DATA_SIMULATION_MESH)[1])
