"""Turns a rectangle and its fabric into a MuJoCo model. No value here is fitted to a score."""

from math import sqrt
from typing import Any

from rl_bringup.benchmarks.cloth_engines.mujoco_cloth import compile_model, words
from rl_core.sim.cloth.material import Material
from rl_core.sim.cloth.mesh import ClothMesh

STEP = 0.005  # seconds. It divides the tools' period, at which a swing would be visibly damped
_MOST_STANDOFF = 0.001  # metres; MuJoCo's intersection-free contact keeps no wider gap

# Ordinary contacts are only as stiff as a vertex is heavy, and light cloth passes through them.
# The table has priority, since MuJoCo would otherwise take the greater of the two frictions.
# The texture coordinates tell it which way the threads run.
_MODEL = """
<mujoco>
  <option timestep="{step}" integrator="discrete" solver="CG" iterations="100" tolerance="1e-5"
          jacobian="sparse">
    <flag autoreset="disable"/>
  </option>
  <size memory="200M"/>
  <worldbody>
    <geom type="plane" size="0 0 1" pos="0 0 {table}" priority="1" friction="{table_friction}"/>
    <flexcomp name="sheet" type="direct" dim="2" mass="{mass}" radius="{radius}"
              point="{points}" element="{triangles}" texcoord="{weave}">
      <elasticity elastic2d="both" young="{young}" shear="{shear}" thickness="{shell}"
                  damping="0.002"/>
      <contact ipc="true" friction="{cloth_friction}"/>
    </flexcomp>
  </worldbody>
</mujoco>
"""


def flex_model(mesh: ClothMesh, material: Material) -> Any:
    """Return the `MjModel` of a table, and of a sheet whose vertices start at `mesh.rest`."""
    # A shell has a stretch of E·t and a rigidity of E·t³/12, so the two give its thickness t.
    # That is far less than the thickness at which layers touch.
    shell = sqrt(12 * material.bending_rigidity / material.stretch)
    radius = material.thickness / 2
    text = _MODEL.format(
        step=STEP,
        table=max(radius - _MOST_STANDOFF, 0),  # so that one layer lies as high as ours
        table_friction=material.table_friction,
        cloth_friction=material.cloth_friction,
        mass=material.areal_density * mesh.flat_area,
        radius=radius,
        young=material.stretch / shell,
        shear=material.shear / shell,
        shell=shell,
        points=words(mesh.rest),
        triangles=words(mesh.triangles),
        weave=words(mesh.rest[:, :2]),
    )
    return compile_model(text)
