"""A workcell in one process: the planner, the safety stage and the scene of `drivers:=sim`.

`python tests/support/articulated_workcell.py SPLIT EPISODES [SCENE]` plays test episodes on it.
"""

import sys
from collections import Counter
from functools import lru_cache
from pathlib import Path

import numpy as np
import trimesh
from rig_copies import RIGS
from scipy.spatial import KDTree
from setups import shipped_setup

from rl_core.contracts.data import EpisodeKey, Query, Stream
from rl_core.contracts.protocols import SceneFiles
from rl_core.control.moves import Move, ToolPose, parked
from rl_core.control.trajectories import UnsafeCommand
from rl_core.geometry.cameras import camera_pose
from rl_core.geometry.meshes import arm_pieces, joined
from rl_core.sim.fake_drivers.arm_scene import PERIOD
from rl_core.sim.rendering.camera import TableCamera
from rl_core.sim.rendering.posed_arms import ArmPoser
from rl_core.sim.safe_planning import move_planner
from rl_core.storage.rig_files import read_rig

TOUCH = 0.003  # metres between the points that are strewn on the arm and on the object
RIG = read_rig(RIGS / "ur5e_suction.yaml")
ARM = "left"


def strewn(surface, spacing):
    mesh = trimesh.Trimesh(surface.vertices, surface.triangles, process=False)
    return trimesh.sample.sample_surface(mesh, int(mesh.area / spacing**2), seed=0)[0]


class InProcessWorkcell:
    """A `Workcell` and its `RealRobot`. It notes each move in which the arm touches the object."""

    def __init__(self, setup, files=None):
        self.setup = setup
        self.robot = self
        self.scene = setup.task.make_stand_in(files or SceneFiles())
        self.scene.do_chore("", EpisodeKey(Stream.VALIDATION, "unseen_instances", 0, 0))
        self.world = setup.task.make_real_world(self)
        self.move_planner = move_planner(RIG)
        self.planner = self.move_planner.planner
        self.kinematics = self.planner.kinematics[ARM]
        self.angles = self.move_planner.parked_joints()[ARM]
        self.perceiver = setup.task.make_perceiver()
        self.poser = ArmPoser(RIG.arms[ARM])
        self.skin = [(link, strewn(piece, 0.01)) for link, piece in arm_pieces(RIG.arms[ARM])]
        # All of the arm but the cup, which is meant to touch.
        link, tool = self.skin[-1]
        self.skin[-1] = link, tool[tool[:, 2] < RIG.arms[ARM].tool_length - 0.04]
        self.tree = lru_cache(1)(lambda *_: KDTree(strewn(joined(self.things()), 0.004)))
        self.sucks = False
        self.moves = []
        self.touches = Counter()
        self.chores = []

    def reset(self, key):
        self.key = key
        return self.observe(self.world.reset(key, unaided=False))

    def step(self, action):
        self.world.check(action)
        self.world.perform(self, action)
        return self.observe(self.world.ended(action))

    def observe(self, feedback):
        self.seen = self.look(feedback)
        self.outcome = self.world.judge(self.seen)
        return self.seen

    def play(self, key, policy):
        self.reset(key)
        state = {}
        for seed in range(100):
            (decision,) = policy.act([Query(self.seen, state, seed, False)])
            state = decision.state
            self.step(decision.action)
            if self.outcome.terminated or self.outcome.truncated:
                break
        return float(self.outcome.truth["error"])

    def things(self):
        return self.scene.sight("front")[1]

    def look(self, feedback):
        rig = self.setup.config.rig
        conditions, things = self.scene.sight("front")
        pose = camera_pose(rig, rig.cameras["front"], self.joints())
        camera = TableCamera("front", rig.cameras["front"], conditions, pose)
        frame = camera.capture([self.poser.near(self.angles, False).surface], things, 0)
        return self.perceiver.observe([frame], feedback)

    def ask(self, chore, text):
        self.chores.append(chore)
        self.scene.do_chore(chore, self.key)

    def perform(self, text, moves):
        moves(self)

    def simulated_truth(self):
        return self.scene.truth()

    def joints(self):
        return self.angles[None]

    def pose(self, arm):
        return self.planner.pose(arm, self.angles)

    def force(self, arm):
        return self.scene.force(arm)

    def switch_tools(self, arms, on):
        if self.sucks != on:
            self.sucks = on
            self.scene.switch(ARM, on)

    def park(self):
        self.switch_tools((ARM,), False)
        self.move(Move(parked(RIG), 0.15))

    def wait(self, seconds):
        for _ in range(round(seconds / PERIOD)):
            self.follow(self.angles)

    def plan(self, move):
        trajectory = self.move_planner.line({ARM: self.angles}, move)
        if trajectory is None:
            return []
        return trajectory.splines[ARM](np.arange(0, trajectory.times[-1] + PERIOD / 2, PERIOD))

    def allows(self, move):
        try:
            self.plan(move)
        except UnsafeCommand:
            return False
        return True

    def follow(self, angles):
        self.angles = angles
        self.scene.follow({ARM: ToolPose(*self.kinematics.tool(angles[None]))})

    def move(self, move):
        path = self.plan(move)
        tare = self.force(ARM)
        if len(path):
            self.moves.append(move)
        for count, angles in enumerate(path, 1):
            self.follow(angles)
            if np.linalg.norm(self.force(ARM) - tare) > (move.max_force or np.inf):
                path = path[:count]
                break
        if len(path) and self.touch(path[-1:] if self.sucks else path[:: 3 + 9 * move.is_guarded]):
            # A drag may end with the tool against the part, and the next move then begins so.
            kind = "leaving" if self.touch(path[:1]) else "guarded" if move.is_guarded else "free"
            self.touches["held" if self.sucks else kind] += 1

    def touch(self, path):
        if not self.things():
            return False
        tree = self.tree(hash(joined(self.things()).vertices.round(3).tobytes()))
        for frames in self.kinematics.frames(path):
            points = np.vstack([at @ frames[k, :3, :3].T + frames[k, :3, 3] for k, at in self.skin])
            points = points[((points > tree.mins - TOUCH) & (points < tree.maxes + TOUCH)).all(1)]
            if np.isfinite(tree.query(points, distance_upper_bound=TOUCH)[0]).any():
                return True
        return False


def main(split, episodes, scene=None):
    setup = shipped_setup("articulated")
    workcell = InProcessWorkcell(setup, SceneFiles(scene and Path(scene)))
    policy = setup.make_policy()
    totals = Counter()
    for index in range(int(episodes)):
        workcell.touches.clear()
        workcell.chores.clear()
        error = workcell.play(EpisodeKey(Stream.TEST, split, 0, index), policy)
        totals.update(["success"] * (error < 0.1) + [*workcell.touches, *workcell.chores])
        print(f"{index}: error {error:.2f}, moves that touch {dict(workcell.touches)}", flush=True)
    print(f"Episodes of {episodes}: {dict(totals)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
