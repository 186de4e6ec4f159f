"""Reads one picture of a cloth for `rl predict`, and says why a policy would not grasp it."""

import cv2
import numpy as np

from rl_core.contracts.data import Action, Arrays, Decision, Query
from rl_core.contracts.prediction import Explanation, Figures, Hints, PictureReader, Sketch
from rl_core.perception.tabletop import AREA_ERROR
from rl_tasks.arms.first_feedback import first_feedback
from rl_tasks.cloth.agent.round_policy import COVERAGE, SEEN_FLAT
from rl_tasks.cloth.config import ClothConfig
from rl_tasks.cloth.episode_state import ClothEpisodeState
from rl_tasks.cloth.grasps import look_up
from rl_tasks.cloth.layout import grippers_of
from rl_tasks.cloth.primitives import GRASPS, points_of
from rl_tasks.cloth.rules import reaches
from rl_tasks.cloth.variants import VARIANTS

_NO_CLOTH = (
    "No cloth is seen: nothing on the map stands out from the table. Put a cloth in view or, if "
    "there is one, use a table of another colour."
)
_FLAT = (
    "The policy takes the cloth for flat, and leaves it alone. To have it grasped anyway, set "
    "agent.flat_enough=null."
)
_BETTER_ALONE = (
    "The policy expects no grasp to spread the cloth further, and leaves it alone. The policy "
    "flingbot_plus grasps every cloth that it does not take for flat."
)
_ONE_ARMED = "or use the policy pick_and_place"


class ClothPictureReader(PictureReader):
    """The picture shows a cloth at the start of a round."""

    hints = ("flat_area",)
    points = tuple(name for names in GRASPS.values() for name in names)
    span = 0.0

    def __init__(self, config: ClothConfig) -> None:
        self._config = config
        self._variant = VARIANTS.get(config.policy, VARIANTS["dextairity"])
        self.middle = np.array(config.scene.heap_centre)

    def start(self, seen: Arrays, hints: Hints) -> tuple[Arrays, Arrays]:
        return {**seen, **first_feedback(ClothEpisodeState(self._config), self._config.rig)}, {}

    def explain(self, query: Query, decision: Decision, hints: Hints) -> Explanation:
        seen = query.observation
        action = decision.action
        figures = _figures(seen, decision, hints.flat_area)
        notes = _notes(seen, hints.flat_area)
        if action.primitive not in GRASPS:
            return Explanation(action, None, self._why_not(seen, decision), notes, figures)
        ends = points_of(action)
        # FlingBot's way of leaving a cloth alone is to grasp beside it.
        if not look_up(seen["mask"], self._config.perception.grid, ends).any():
            return Explanation(Action("place"), None, _BETTER_ALONE, notes, figures)
        sketch = Sketch(ends, is_arrow=action.primitive != "lift")
        return Explanation(action, sketch, None, notes, figures)

    def _why_not(self, seen: Arrays, decision: Decision) -> str:
        if not seen["mask"].any():
            return _NO_CLOTH
        if SEEN_FLAT in decision.extras:
            return _FLAT
        return f"There is no valid grasp: {self._obstacle(seen)}."

    def _obstacle(self, seen: Arrays) -> str:
        """Return what rules out every grasp, and the remedy."""
        rig = self._config.rig
        cloth = self._config.perception.grid.cell_centres()[seen["mask"]]
        unreached = [name for name in grippers_of(rig) if not reaches(rig, name, cloth).any()]
        move_it = "Move it toward ({:g}, {:g}) m in the rig's frame".format(*self.middle)
        if len(unreached) == len(grippers_of(rig)):
            return f"the cloth is out of the arms' reach. {move_it}"
        if self._variant.one_armed:
            return f"no arm reaches both the cloth and bare table to drop it on. {move_it}"
        if unreached:
            return f"the cloth is out of the {unreached[0]} arm's reach. {move_it}, {_ONE_ARMED}"
        width = np.linalg.norm(np.ptp(cloth, axis=0))
        if width < 2 * rig.min_gripper_distance or self._variant.space == "scaled_pair":
            return (
                f"the cloth, about {width:.2f} m across, is too small for this policy's two "
                f"grippers, which stay at least {rig.min_gripper_distance:g} m apart. Use a larger "
                f"cloth, {_ONE_ARMED}"
            )
        return f"the arms reach no two points that are far enough apart. {move_it}, {_ONE_ARMED}"


def _figures(seen: Arrays, decision: Decision, flat_area: float | None) -> Figures:
    area = float(seen["area"])
    coverage = None
    source = None
    if flat_area is not None:
        coverage = min(area / flat_area, 1.0)
        source = "flat_area"
    elif COVERAGE in decision.extras:
        coverage = float(decision.extras[COVERAGE])
        source = "policy"
    return {"area": area, "coverage": coverage, "coverage_source": source}


def _notes(seen: Arrays, flat_area: float | None) -> list[str]:
    notes = []
    if seen["mask"].sum() > seen["mask"][1:-1, 1:-1].sum():
        notes.append("The cloth, or something else, runs off the map. Only the rest is counted.")
    patches = cv2.connectedComponents(seen["mask"].astype(np.uint8))[0] - 1
    if patches > 1:
        notes.append(f"{patches} separate patches count as cloth. Keep arms and tools off the map.")
    if flat_area is not None and seen["area"] > (1 + AREA_ERROR) * flat_area:
        notes.append(
            f"More is covered than the flat area of {flat_area:g} m². Either that is too small, "
            "or something else was taken for cloth: look at the mask."
        )
    return notes
