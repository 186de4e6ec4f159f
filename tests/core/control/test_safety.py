"""Planning, and the safety stage against what PyBullet does with the commands that it passes."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from rig_copies import RIGS, rig_copy

from rl_core.control.moves import Move, ToolPose, parked
from rl_core.control.preview_robot import PreviewRobot
from rl_core.control.safety import REACTION_SECONDS, joint_limits
from rl_core.control.tracking import PathMonitor, TensionSensor
from rl_core.control.trajectories import Trajectory, UnsafeCommand
from rl_core.control.virtual_robot import VirtualRobot
from rl_core.geometry.kinematics import UP, Kinematics, within_reach
from rl_core.geometry.table_frame import table_in_base
from rl_core.sim.fake_drivers.arm_scene import PERIOD
from rl_core.sim.fake_drivers.arms import FakeArms
from rl_core.sim.planning_scene import PlanningScene
from rl_core.sim.safe_planning import move_planner
from rl_core.storage.rig_files import driver_joints, read_rig, without_drivers


class JointRobot(VirtualRobot):
    """Plans and checks every move, and takes its `joints` to the end of it."""

    def __init__(self, path):
        self.rig = read_rig(path)
        self.moves = move_planner(without_drivers(self.rig))
        self.planner, self.stage = self.moves.planner, self.moves.stage
        self.park()

    def park(self, grips=True, taut_at=1.0):
        super().__init__(parked(self.rig), grips=grips)
        self.joints = self.moves.parked_joints()
        self.taut_at = taut_at
        return self

    def pose(self, arm):
        return self.planner.pose(arm, self.joints[arm])

    def plan(self, move):
        move = replace(move, speed=min(move.speed, self.rig.max_speed))
        return self.planner.line(self.joints, move, self.rig.max_acceleration)

    def take(self, trajectory):
        self.stage.check(trajectory, self.joints)
        self.joints |= {arm: path[-1] for arm, path in trajectory.positions.items()}

    def move(self, move):
        share = 1 if move.max_tension is None else self.taut_at
        targets = {arm: self.pose(arm).toward(goal, share) for arm, goal in move.targets.items()}
        if trajectory := self.moves.line(self.joints, Move(targets, move.speed)):
            self.joints |= {arm: path[-1] for arm, path in trajectory.positions.items()}


def shipped(name):
    return JointRobot(RIGS / f"{name}.yaml")


@pytest.fixture(scope="module")
def shared_robot():
    return shipped("two_ur5e")


@pytest.fixture
def robot(shared_robot):
    return shared_robot.park()


def towards(robot, speed=0.5, **points):
    return Move({arm: robot.pose(arm).at(point) for arm, point in points.items()}, speed)


def random_move(robot, rng):
    """Anywhere in and around the workspace, the table and the other arms included."""
    box = robot.rig.safety.workspace
    targets = {}
    for arm in rng.permutation(list(robot.joints))[: rng.integers(1, 3)]:
        low, high = np.array([box.x, box.y, box.z]).T
        point = robot.pose(arm).position + rng.uniform(0.2, 1) * (
            rng.uniform(low - 0.2, high + 0.1) - robot.pose(arm).position
        )
        direction = parked(robot.rig)[arm].direction + rng.normal(0, 0.2, 3)
        targets[arm] = ToolPose(point, direction / np.linalg.norm(direction))
    return robot.plan(Move(targets, rng.uniform(0.3, 3)))


def random_spline(robot, rng):
    """What no planner of ours made: few points, with wide swings between them."""
    count = rng.integers(3, 6)
    size = rng.uniform(0.05, 0.7)
    times = np.append(0, rng.uniform(0.15, 0.9, count - 1).cumsum())
    arm = rng.choice(list(robot.joints))
    steps = rng.normal(0, size / 2, (count, len(robot.joints[arm])))
    speeds = rng.normal(0, size, steps.shape)
    steps[0] = speeds[0] = speeds[-1] = 0
    return Trajectory(times, {arm: robot.joints[arm] + steps.cumsum(axis=0)}, {arm: speeds})


def assert_within_limits(rig, shapes, paths):
    safety, low, high = rig.safety, *np.array(list(dict(rig.safety.workspace).values())).T
    for arm, joints in paths.items():
        kinematics = shapes.kinematics[arm]
        limits = joint_limits(kinematics, safety, driver_joints(rig, arm))
        speeds = np.diff(joints, axis=0) / PERIOD
        assert (joints >= limits.lower - 1e-3).all() and (joints <= limits.upper + 1e-3).all()
        assert (np.abs(speeds) <= 1.01 * limits.speeds).all()
        assert np.abs(speeds[3:] - speeds[:-3]).max() / (3 * PERIOD) <= 1.05 * limits.acceleration
        tips = kinematics.tool(joints)[0]
        assert (tips >= low - 1e-3).all() and (tips <= high + 1e-3).all()
    for step in range(0, len(joints), 2):
        shapes.set_joints({arm: path[step] for arm, path in paths.items()})
        assert min(shapes.gaps(shapes.kinematics)).distance > 0


@pytest.mark.learning
@pytest.mark.parametrize("command", [random_move, random_spline])
@pytest.mark.parametrize("name", [pytest.param("three_ur5e", marks=pytest.mark.ci), "franka"])
def test_what_passes_breaks_no_limit_in_pybullet(name, command):
    robot = shipped(name).park()
    rng = np.random.default_rng(0)
    verdicts = Counter()
    bodies = FakeArms(robot.rig)
    shapes = PlanningScene(robot.rig)
    for _ in range(60):
        try:
            robot.take(trajectory := command(robot, rng))
        except UnsafeCommand as error:
            verdicts[str(error).split()[-1]] += 1
            continue
        verdicts["passed"] += 1
        for arm, positions in trajectory.positions.items():
            bodies.arms[arm].play(trajectory.times, positions, trajectory.velocities[arm])
        paths = bodies.step(round(trajectory.times[-1] / PERIOD) + 20, {})
        assert_within_limits(robot.rig, shapes, paths)
        for arm, joints in robot.joints.items():
            assert paths[arm][-1] == pytest.approx(joints, abs=1e-3)
    assert 5 <= verdicts["passed"] <= 55 and len(verdicts) >= 3, verdicts


def test_two_arms_keep_to_straight_lines_and_in_step(robot):
    move = towards(robot, 1.0, left=(-0.1, 0.2, 0.5), right=(0.4, -0.3, 0.3))
    trajectory = robot.plan(move)
    shares = []
    for arm, target in move.targets.items():
        joints = trajectory.splines[arm](np.linspace(0, trajectory.times[-1], 99))
        moved = robot.planner.kinematics[arm].tool(joints)[0] - robot.pose(arm).position
        line = target.position - robot.pose(arm).position
        shares.append(moved @ line / (line @ line))
        assert np.abs(moved - shares[-1][:, None] * line).max() < 2e-4
    assert shares[0] == pytest.approx(shares[1], abs=1e-3) and shares[0][-1] == pytest.approx(1)


def test_slower_joints_give_a_slower_move_on_the_same_line(robot, tmp_path):
    safety = {"joint_speed_share": 0.1, "max_joint_acceleration": 1.0}
    slow = JointRobot(rig_copy(tmp_path, "two_ur5e", safety=safety))
    move = towards(robot, 1.0, left=(-0.1, 0.2, 0.5))
    slow.take(trajectory := slow.plan(move))
    assert trajectory.times[-1] > 3 * robot.plan(move).times[-1]
    assert 0.25 < trajectory.peaks("left")[0].max() <= 0.1 * np.pi


@pytest.mark.parametrize(
    ("points", "cause"),
    [
        ({"left": (np.nan, 0, 0.2)}, "NaN"),
        ({"left": (1e9, 0, 0.2)}, "out of reach of the left arm"),
        ({"left": (-0.3, 0, 0.75)}, "z = 0.750 m, outside safety.workspace"),
        ({"left": (-0.3, 0, 0.001)}, "the table and left tool .* safety.table_clearance"),
        ({"left": (0, 0, 0.2), "right": (0.03, 0, 0.2)}, "left .* and right .* safety.clearance"),
        # Both ends are clear; the tools meet halfway.
        ({"left": (0.0, 0.3, 0.3), "right": (0.0, 0.0, 0.3)}, "safety.clearance"),
    ],
)
def test_a_refusal_names_its_cause(robot, points, cause):
    if points["left"] == (0.0, 0.3, 0.3):
        robot.move(towards(robot, left=(-0.02, -0.3, 0.3), right=(0.02, 0.3, 0.3)))
    with pytest.raises(UnsafeCommand, match=cause):
        robot.move(towards(robot, **points)) if np.isfinite(points["left"]).all() else robot.plan(
            towards(robot, **points)
        )


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda t, q, v: (t / 3, q, v * 3), "speed limit"),
        (lambda t, q, v: (t, q, 0 * v), "acceleration limit"),
        (lambda t, q, v: (t, q + 0.02, v), "does not start where"),
        (lambda t, q, v: (t[:-5], q[:-5], v[:-5]), "at rest"),
        (lambda t, q, v: (t[::-1], q, v), "times must rise"),
        (lambda t, q, v: (t, q, v * np.inf), "NaN"),
    ],
)
@pytest.mark.filterwarnings("ignore:invalid value")
def test_the_stage_does_not_trust_the_planner(robot, change, cause):
    good = robot.plan(towards(robot, left=(-0.2, 0, 0.3)))
    times, positions, velocities = change(
        good.times, good.positions["left"], good.velocities["left"]
    )
    with pytest.raises(UnsafeCommand, match=cause):
        robot.take(Trajectory(times, {"left": positions}, {"left": velocities}))


def test_a_narrowed_range_and_an_arm_that_folds_into_itself(robot, tmp_path):
    ranges = {"joint_ranges": {"left_shoulder_pan_joint": [-1.4, -1.0]}}
    narrow = JointRobot(rig_copy(tmp_path, "two_ur5e", safety=ranges))
    with pytest.raises(UnsafeCommand, match="shoulder_pan_joint would break its position limit"):
        narrow.move(towards(narrow, left=(-0.2, 0, 0.3)))
    wide = {"workspace": dict.fromkeys("xyz", (-3, 3))}
    free = JointRobot(rig_copy(tmp_path, "two_ur5e", safety=wide))
    folded = free.joints["left"] + (0, -0.6, 1.2, 0, 0, 0)
    with pytest.raises(UnsafeCommand, match=r"left \w+ and left \w+ would come"):
        free.take(free.planner.turn(free.joints, {"left": folded}))


def test_an_arm_off_its_branch_is_turned_home_and_never_flipped(robot):
    home = robot.joints["left"]
    robot.joints["left"] = home + np.array([0, 0, 0, np.pi, -2 * home[4], np.pi])  # a flipped wrist
    with pytest.raises(UnsafeCommand, match="not on the branch"):
        robot.plan(towards(robot, left=(-0.2, 0, 0.3)))
    robot.joints["left"] = home + np.array([0, 0, 0, 0, 0, 0.8])
    assert robot.planner.pose("left", robot.joints["left"]).roll == pytest.approx(0.8)
    robot.take(robot.planner.turn(robot.joints, {"left": home}))
    assert robot.planner.is_on_branch("left", robot.joints["left"])
    with pytest.raises(UnsafeCommand, match="Guide the arms"):
        robot.planner.turn(robot.joints, {"left": home + 2 * np.pi})


def test_lag_is_between_the_arms_and_not_behind_the_clock(robot):
    trajectory = robot.plan(towards(robot, left=(-0.2, 0, 0.3), right=(0.2, 0, 0.3)))
    watch = PathMonitor(trajectory, robot.planner.kinematics, robot.joints)
    left, right = trajectory.splines.values()
    together = {"left": 0.0, "right": 0.0}
    assert watch.measure({"left": left(0.5), "right": right(0.5)}, together) < (0.005, 0.01)
    lag, lead = watch.measure({"left": left(0.5), "right": right(0.9)}, together)
    assert (lag, lead) == pytest.approx((0.1, 0.4), abs=0.02)
    # A reading that came later is no lead, and nor is a clock that is ahead.
    later = {"left": 0.0, "right": 0.4}
    assert watch.measure({"left": left(0.5), "right": right(0.9)}, later)[1] == 0
    assert watch.measure({"left": left(0.5), "right": right(0.5)}, later)[1] == 0
    alone = robot.plan(towards(robot, left=(-0.2, 0, 0.3)))
    watch = PathMonitor(alone, robot.planner.kinematics, robot.joints)
    assert watch.measure(robot.joints, together)[0] < 1e-6
    assert watch.measure(robot.joints | {"right": right(0.9)}, together)[0] > 0.2


def test_arms_side_by_side_go_slowly_enough_for_either_to_pause(robot):
    robot.move(towards(robot, left=(-0.12, 0, 0.3), right=(0.0, 0, 0.3)))
    sideways = replace(towards(robot, left=(0.0, 0, 0.3), right=(0.12, 0, 0.3)), speed=0.8)
    with pytest.raises(UnsafeCommand, match="if the right arm paused"):
        robot.stage.check(robot.plan(sideways), robot.joints)
    slowed = robot.moves.line(robot.joints, sideways)
    scene = PlanningScene(robot.rig)
    end = slowed.times[-1]
    overrun = robot.rig.safety.max_lead_seconds + REACTION_SECONDS
    for paused_at in np.linspace(0, end, 30):
        left = slowed.splines["left"](min(paused_at + overrun, end))
        scene.set_joints({"left": left, "right": slowed.splines["right"](paused_at)})
        assert min(scene.gaps(robot.rig.arms)).distance > robot.rig.safety.clearance


def test_a_preview_shows_the_turn_onto_the_branch_and_refuses_as_the_robot_will(tmp_path):
    wide = {"workspace": {"x": [-1, 1], "z": [0, 1]}}
    robot = JointRobot(rig_copy(tmp_path, "two_ur5e", safety=wide))
    robot.joints["left"] = robot.joints["left"] + [0.3, 0, 0, 0, 1.7, 0]  # a flipped wrist
    preview = PreviewRobot(robot, robot.moves, robot.joints)
    preview.go_home()
    played = robot.moves.turn_onto_branch(robot.joints).splines["left"](np.linspace(0, 5, 50))
    tips, _ = robot.planner.kinematics["left"].tool(played)
    shown = np.array(preview.paths["left"])
    assert np.linalg.norm(tips[:, None] - shown, axis=-1).min(axis=1).max() < 0.01
    assert preview.allows(towards(robot.park(), left=(-0.2, 0, 0.3)))
    assert not preview.allows(towards(robot, left=(-0.2, 0, -0.05)))


def test_an_arm_that_is_bolted_sideways_serves_the_side_of_its_heading(tmp_path):
    upright = read_rig(RIGS / "ur5e_robotiq.yaml").arms["left"]
    joints = [upright.home_joints[0] - 1.5, *upright.home_joints[1:]]
    turned = {"base_yaw": 1.5, "heading": 0.0, "home_joints": joints}
    sideways = read_rig(rig_copy(tmp_path, "ur5e_robotiq", arms={"left": turned})).arms["left"]
    points = np.random.default_rng(0).uniform([-1, -1, 0], [1, 1, 0.3], (200, 3))
    served = within_reach(upright, points)
    assert served.any() and (within_reach(sideways, points) == served).all()
    first, second = Kinematics(upright), Kinematics(sideways)
    for point in points[served]:
        poses = [k.frames(k.solve(point[None], -UP[None]))[0, -1] for k in (first, second)]
        assert np.allclose(*poses, atol=1e-6)


@pytest.mark.parametrize(
    ("name", "frame", "ahead"), [("ur5e_robotiq", "base_link", 0.6), ("franka", "fr3_link0", 0.52)]
)
def test_the_tables_frame_hangs_from_the_drivers_base(name, frame, ahead):
    parent, pose = table_in_base(read_rig(RIGS / f"{name}.yaml"))
    assert parent == frame and np.allclose(pose[:3], np.c_[np.eye(3), [ahead, 0, 0]], atol=1e-6)


def test_a_move_of_a_few_millimetres_finds_its_speed(robot):
    """It lasts a period or two, and so does not slow down with each small cut of acceleration."""
    robot.move(towards(robot, left=(-0.3, -0.3, 0.2)))
    start = robot.pose("left").position
    rng = np.random.default_rng(0)
    for step in rng.normal(0, 0.002, (300, 3)):
        trajectory = robot.plan(towards(robot, left=start + step))
        assert trajectory.peaks("left")[1].max() <= robot.rig.safety.max_joint_acceleration


def test_a_pull_is_tared_and_opposes_the_motion():
    pull = TensionSensor(np.array([-0.3, 0, 0]), at_rest=np.array([5.0, 5, 5]))
    for seconds, x in ((0.0, 100), (1.0, 6), (1.01, 8)):
        pull.add(seconds, np.array([x, 9.0, 5]))
    assert pull.tension == 2
