"""What a cloth is made of, in the units in which fabrics are measured."""

from dataclasses import dataclass

# What the solver can take.
THICKNESSES = (0.001, 0.006)  # metres
RIGIDITIES = (1e-7, 2e-4)  # N·m


@dataclass(frozen=True)
class Material:
    """A fabric. The defaults are those of a T-shirt's jersey or a light tea towel."""

    areal_density: float = 0.2  # kg/m²
    thickness: float = 0.003  # metres that a layer adds to a pile, with the air that it holds
    bending_rigidity: float = 11e-6  # N·m, as the cantilever test gives it
    stretch: float = 5000.0  # N/m, along the threads
    shear: float = 15.0  # N/m, on the bias
    table_friction: float = 0.25
    cloth_friction: float = 0.5
