"""The drop as a MuJoCo flex. docs/benchmarks.md explains the settings."""

from typing import Any

import numpy as np

from rl_bringup.benchmarks.cloth_engines.drop import FRICTION, MASS, Drop
from rl_bringup.benchmarks.cloth_engines.trials import Engine
from rl_core.contracts.data import Array

NO_MUJOCO = (
    "MuJoCo is not installed. With Python 3.11 or later, run "
    "`pip install -r requirements/benchmarks.txt` in the repository."
)

# Of the spacing. From 0.35 on, neighbouring triangles collide while the sheet is flat.
_RADIUS_SHARE = 0.3
_MODEL = """
<mujoco>
  <option timestep="{step}" solver="CG" iterations="10" tolerance="1e-6" jacobian="sparse">
    <flag autoreset="disable"/>
  </option>
  <size memory="500M"/>
  <worldbody>
    <geom type="plane" size="0 0 1" friction="{friction}" solref="{solref}"/>
    <flexcomp name="sheet" type="direct" dim="2" mass="{mass}" radius="{radius}"
              point="{points}" element="{triangles}">
      <edge equality="true" solref="{solref}"/>
      <contact selfcollide="sap" friction="{friction}" solref="{solref}"/>
    </flexcomp>
  </worldbody>
</mujoco>
"""


def words(numbers: Array) -> str:
    """Return an array as the value of an XML attribute."""
    return " ".join(map(str, numbers.flat))


def compile_model(text: str) -> Any:
    """Return the `MjModel` that XML describes."""
    import mujoco  # an extra

    # By default, warnings of an unstable step go to standard output and to a log file.
    mujoco.set_mju_user_warning(lambda _: None)
    return mujoco.MjModel.from_xml_string(text)


class MuJoCoCloth(Engine):
    """Simulates the drop in MuJoCo."""

    STEPS = (0.02, 0.015, 0.01, 0.0075, 0.006, 0.005, 0.004, 0.003, 0.002, 0.001)  # seconds

    def __init__(self, drop: Drop, step: float) -> None:
        import mujoco  # an extra

        self.period = step
        self._rest = drop.mesh.rest
        self._step = mujoco.mj_step
        text = _MODEL.format(
            step=step,
            solref=f"{2 * step} 1",  # the stiffest constraints that the step allows
            friction=FRICTION,
            mass=MASS,
            radius=_RADIUS_SHARE * drop.spacing,
            points=words(drop.mesh.rest),
            triangles=words(drop.mesh.triangles),
        )
        self._model = compile_model(text)
        self._data = mujoco.MjData(self._model)
        self._data.qpos[:] = (drop.start - self._rest).ravel()  # three sliders to a vertex

    def advance(self) -> None:
        self._step(self._model, self._data)

    def vertices(self) -> Array:
        return np.asarray(self._rest + self._data.qpos.reshape(-1, 3))
