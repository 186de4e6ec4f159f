"""The simulated push_grasp world: scenes, primitives and truth."""

from dataclasses import replace

import numpy as np

from rl_core.contracts.data import Action, EpisodeKey, Outcome
from rl_core.control.moves import parked
from rl_core.geometry.meshes import VisualMesh
from rl_core.sim.rendering.posed_arms import PosedArm
from rl_tasks.arms.world import ArmWorld, draw_appearance
from rl_tasks.push_grasp.config import PushGraspConfig
from rl_tasks.push_grasp.episode_state import PushGraspEpisodeState
from rl_tasks.push_grasp.primitives import perform
from rl_tasks.push_grasp.sim.robot import GripperRobot
from rl_tasks.push_grasp.sim.scenes import Stock, draw_scene
from rl_tasks.push_grasp.targets import target_blocks

_MOVED = 0.005  # metres by which a block must shift to count as moved
_EYE = np.array([0.72, 0.6, 0.66])  # the video's camera, in metres from the middle of the map
_LOOKED_AT = np.array([0.0, -0.02, 0.04])  # what it looks at, likewise


class PushGraspWorld(ArmWorld):
    """Rigid blocks on a table. It knows which of them have reached the bin."""

    steps_per_picture = 12
    robot: GripperRobot

    def __init__(self, config: PushGraspConfig, stock: Stock) -> None:
        middle = np.append(config.centre, 0)
        shot = middle + config.scale * _EYE, middle + config.scale * _LOOKED_AT
        super().__init__(config.rig, GripperRobot(config), shot)
        self._config = config
        self._stock = stock

    def reset(self, key: EpisodeKey) -> Outcome:
        config = self._config
        pile = self.robot.pile
        self.scene = draw_scene(config, self._stock, key)
        self.robot.lay(self.scene)
        self._state = PushGraspEpisodeState(config, key)
        self._wanted = set(pile.blocks)
        if self._state.retrieving:
            lying = {k: replace(block, pose=pile.pose(k)) for k, block in pile.blocks.items()}
            self._wanted = set(target_blocks(config, lying)[:1])
        self._begin_episode(draw_appearance(config.rig, config.randomisation, key))
        outcome = self._outcome(moved=False)
        start = np.array(list(pile.positions().values()), np.float32)
        return replace(outcome, truth={**outcome.truth, "start": start})

    def execute(self, action: Action) -> Outcome:
        self._state.check(action)
        before = self.robot.pile.positions()
        self._state.carried = perform(self.robot, self._config, action)
        self._state.count(action)
        self._picture_number += 1
        shifts = [at - before[number] for number, at in self.robot.pile.positions().items()]
        least = _MOVED * self._config.scale
        return self._outcome(moved=any(np.linalg.norm(shift) > least for shift in shifts))

    def surfaces(self) -> list[VisualMesh]:
        return self.robot.pile.surfaces()

    @property
    def complete(self) -> bool:
        """Whether the very target has reached the bin, or else whether every block has."""
        if self._state.retrieving:
            return bool(self._wanted & set(self.robot.lifted))
        return not self.robot.pile.blocks

    @property
    def _on_map(self) -> set[int]:
        grid = self._config.perception.grid
        positions = self.robot.pile.positions().items()
        cells = {number: grid.to_cells(at) for number, at in positions}
        return {k for k, cell in cells.items() if cell.min() > 0 and cell.max() < grid.size}

    def _outcome(self, *, moved: bool) -> Outcome:
        on_map = self._on_map
        outcome = self._state.outcome(
            self._state.feedback(self.robot, self._joints()),
            moved=moved,
            lifted=len(self.robot.lifted),
            complete=self.complete,
            lost=not self._wanted & on_map,
        )
        strays = np.array(len(self.robot.pile.blocks) - len(on_map), np.int32)
        return replace(outcome, truth={**outcome.truth, "strays": strays})

    def _arm(self, name: str) -> PosedArm:
        """Every primitive ends at `park`, so the cameras need to draw the arm only once."""
        return self._posers[name].posed(parked(self._rig)[name], closed=False)
