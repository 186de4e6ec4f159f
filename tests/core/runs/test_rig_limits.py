"""On a rig, policies choose only moves that it can make, and cameras pass over its obstacles."""

from dataclasses import replace

import numpy as np
import pytest
import trimesh
from rig_copies import rig_copy
from setups import shipped_setup

from rl_core.contracts.data import Action, EpisodeKey, Query, Stream
from rl_core.contracts.errors import InputError
from rl_core.control.moves import Move, parked
from rl_core.control.rehearsal import Rehearsal
from rl_core.control.trajectories import UnsafeCommand
from rl_core.geometry.kinematics import Kinematics
from rl_core.geometry.meshes import arm_pieces
from rl_core.runs.loop import play_episodes
from rl_core.runs.rigs.check import examine
from rl_core.sim.safe_planning import move_planner
from rl_core.sim.view import SceneView
from rl_core.storage.rig_files import read_rig, without_drivers

KEY = EpisodeKey(Stream.VALIDATION, "random", 0, 0)


def post(x, y, height=0.25, radius=0.015):
    return {"cylinder": {"radius": radius, "height": height}, "position": [x, y, height / 2]}


def on_rig(folder, name="ur5e_robotiq", task="push_grasp", policy="random", **changes):
    return shipped_setup(task, policy=policy, rig=rig_copy(folder, name, changes))


def moves_of(setup, key, most_actions):
    """Play the start of an episode. Return its actions, and each move's poses before and after."""
    environment = setup.make_environment()
    robot = environment.world.robot
    make = robot.move
    moves = []

    def noted(move):
        before = dict(robot.tools)
        make(move)
        moves.append((before, dict(robot.tools)))

    robot.move = noted
    limits = {"max_actions": most_actions} if key.split == "random" else {}
    environment.world._config = setup.config.model_copy(update=limits)
    episodes = []
    options = {"spec": setup.task.spec, "run": "test", "explore": False}
    play_episodes([environment], setup.make_policy(), [key], on_episode=episodes.append, **options)
    return [step.executed for step in episodes[0]], moves


def least_gap(rig, moves):
    """Measure from points all over the arms to the exact posts, with no use of the safety stage."""
    least = np.inf
    for name, arm in rig.arms.items():
        kinematics = Kinematics(arm)
        pieces = [
            (link, trimesh.Trimesh(piece.vertices, piece.triangles).sample(300))
            for link, piece in arm_pieces(arm)
            if link
        ]
        for before, after in moves:
            poses = before[name].toward(after[name], np.linspace(0, 1, 40)[:, None])
            frames = kinematics.frames(
                kinematics.solve(poses.position, poses.direction, None, poses.roll)
            )
            points = np.concatenate(
                [
                    own @ frames[:, k, :3, :3].transpose(0, 2, 1) + frames[:, k, None, :3, 3]
                    for k, own in pieces
                ],
                axis=1,
            )
            for obstacle in rig.obstacles.values():
                x, y, z = np.moveaxis(points - obstacle.position, -1, 0)
                aside = np.hypot(x, y) - obstacle.cylinder.radius
                least = min(
                    least, np.maximum(aside, np.abs(z) - obstacle.cylinder.height / 2).min()
                )
    return least


def random_rig(folder, rng, task):
    name, bases, span = {
        "push_grasp": ("ur5e_robotiq", {"left": (-0.6, 0, 0)}, 0.3),
        "cloth": ("two_ur5e", {"left": (-0.74, 0, 0.23), "right": (0.74, 0, 0.23)}, 0.55),
    }[task]
    arms = {
        arm: {"base": (base + rng.uniform(-1, 1, 3) * (0.03, 0.05, 0)).tolist()}
        for arm, base in bases.items()
    }
    posts = rng.uniform((-span, -span, 0.05), (span, span, 0.4), (rng.integers(1, 4), 3))
    obstacles = {f"post_{k}": post(*each) for k, each in enumerate(posts.tolist())}
    policy = "random" if task == "push_grasp" else "flingbot_plus"
    return on_rig(folder, name, task, policy, arms=arms, obstacles=obstacles)


@pytest.mark.learning
@pytest.mark.parametrize(
    ("task", "split", "rigs"),
    [
        pytest.param("push_grasp", "random", 3, marks=pytest.mark.ci),
        ("push_grasp", "random", 16),
        ("cloth", "large_rect", 10),
    ],
)
def test_a_rig_that_passes_the_check_never_ends_a_run_and_touches_nothing(
    tmp_path, task, split, rigs
):
    rng = np.random.default_rng(rigs)
    gaps = []
    avoided = 0
    for index in range(rigs):
        setup = random_rig(tmp_path, rng, task)
        if not (report := examine(setup)).faults:
            actions, moves = moves_of(setup, replace(KEY, split=split, index=index), 8)
            assert actions[0].primitive not in ("stop", "place")
            gaps.append(least_gap(setup.rig, moves))
            avoided += len(report.avoided)
    print(f"{len(gaps)} of {rigs} rigs passed, and the least gap was {min(gaps):.4f} m")
    assert avoided and len(gaps) >= 2, "no obstacle was in the way"
    assert min(gaps) > setup.rig.safety.clearance / 2


@pytest.mark.parametrize(
    "policy", ["random", pytest.param("push_grasp", marks=pytest.mark.learning)]
)
def test_the_next_best_is_tried_until_none_is_left(policy):
    setup = shipped_setup("push_grasp", policy=policy)
    query = Query(setup.make_environment().reset(KEY).observation, {}, 0, explore=False)
    actor = setup.make_policy()

    def place(action):
        return next(iter(action.parameters.values()))

    def decide(can_make):
        actor.keep_to(lambda seen, action: can_make(action))
        return actor.act([query])[0].action

    best = decide(lambda action: True)
    other = decide(lambda action: np.linalg.norm(place(action) - place(best)) > 0.1)
    assert other.primitive != "stop" and np.linalg.norm(place(other) - place(best)) > 0.1
    assert decide(lambda action: action.primitive == "push").primitive == "push"
    assert decide(lambda action: False).primitive == "stop"


def test_a_simulated_arm_is_no_faster_than_its_joints_and_goes_through_no_post(tmp_path):
    def steps(**changes):
        world = on_rig(tmp_path, **changes).make_environment().world
        world.reset(KEY)
        taken = []
        world.robot.on_step = lambda: taken.append(1)
        world.robot.move(Move({"left": world.robot.tool.at((-0.1, 0, 0.3))}, 0.5))
        return len(taken)

    assert steps(safety={"joint_speed_share": 0.1}) > 2 * steps()
    with pytest.raises(UnsafeCommand, match="the obstacle post"):
        steps(obstacles={"post": post(-0.2, -0.15, 0.4)})


def test_a_mesh_stays_hollow_and_is_found_from_the_rig_file(tmp_path):
    ring = trimesh.creation.annulus(r_min=150, r_max=160, height=60)
    ring.export(tmp_path / "bin.stl")
    obstacle = {"mesh": "bin.stl", "position": [-0.1, 0, 0.03]}
    with pytest.raises(InputError, match=r"bin.stl is 320 m long.*scale: 0.001"):
        read_rig(rig_copy(tmp_path, "ur5e_robotiq", obstacles={"bin": obstacle}))
    path = rig_copy(tmp_path, "ur5e_robotiq", obstacles={"bin": obstacle | {"scale": 0.001}})
    rig = without_drivers(read_rig(path))
    rehearsal = Rehearsal(move_planner(rig))

    def can_descend(x):
        tool = parked(rig)["left"]
        moves = [Move({"left": tool.at((x, 0, z))}, 0.2) for z in (0.2, 0.01)]
        return rehearsal.allows(lambda robot: [robot.move(move) for move in moves])

    assert [can_descend(x) for x in (-0.1, 0.02, 0.055)] == [True, False, False]


def test_a_mesh_in_metres_is_not_shrunk_out_of_the_way(tmp_path):
    trimesh.creation.box((0.4, 0.3, 0.2)).export(tmp_path / "bin.stl")
    obstacle = {"mesh": "bin.stl", "scale": 0.001, "position": [0.5, 0, 0]}
    with pytest.raises(InputError, match=r"bin.stl is only 0.4 mm long.*no `scale`"):
        read_rig(rig_copy(tmp_path, "ur5e_robotiq", obstacles={"bin": obstacle}))


def test_perception_takes_no_obstacle_for_an_object(tmp_path):
    wall = {"box": [0.02, 2, 0.3], "position": [0.14, 0, 0.15]}
    table = {"box": [2, 2, 0.1], "position": [0, 0, -0.05]}
    plain = on_rig(tmp_path)
    walled = on_rig(tmp_path, obstacles={"wall": wall, "table": table, "post": post(-0.33, 0.22)})
    environment = walled.make_environment()
    seen = environment.reset(KEY).observation
    expected = plain.make_environment().reset(KEY).observation["area"]
    assert seen["area"] == pytest.approx(expected, rel=0.05)
    frames = environment.world.capture()
    assert plain.task.make_perceiver().observe(frames, seen)["area"] > 1.3 * expected


def test_a_cameras_housing_does_not_blind_it_and_a_wall_does_not_blind_a_spectator(tmp_path):
    plain = on_rig(tmp_path)
    (camera,) = plain.rig.cameras.values()
    housing = {"box": [0.1, 0.1, 0.1], "position": list(camera.world_from_camera.position)}
    walls = {k: {"box": [3, 0.05, 2], "position": [0, y, 1]} for k, y in (("a", 1.2), ("b", -1.2))}
    built = on_rig(tmp_path, obstacles={"housing": housing, "post": post(0.5, 0.5), **walls})
    areas = [each.make_environment().reset(KEY).observation["area"] for each in (plain, built)]
    assert areas[1] == pytest.approx(areas[0], rel=0.05)
    view = SceneView(built.rig)
    assert view.in_the_way == ["a"]
    red, _, blue = view.draw_things({}, {}, [], np.array([200, 0, 0])).astype(int).T
    assert np.mean(red > blue + 50) > 0.1, "the table is hidden"


def test_an_action_that_the_rig_cannot_make_is_known_before_anything_moves(tmp_path):
    setup = on_rig(tmp_path, obstacles={"post": post(0.05, 0.15)})
    seen = setup.make_environment().reset(KEY).observation
    grasps = [{"position": np.array([x, 0.15, 0.01]), "yaw": np.array(0.0)} for x in (-0.2, 0.0)]
    assert [setup.can_make(seen, Action("grasp", each)) for each in grasps] == [True, False]
    assert setup.can_make({"joints": np.zeros((1, 6))}, Action("grasp", grasps[0])), (
        "as in a replay"
    )


@pytest.mark.learning
def test_a_cup_keeps_to_its_arm_too(tmp_path):
    setup = on_rig(
        tmp_path, "ur5e_suction", "articulated", None, obstacles={"post": post(-0.1, -0.1)}
    )
    for index in range(4):
        _, moves = moves_of(setup, replace(KEY, split=setup.split(None), index=index), None)
        assert least_gap(setup.rig, moves) > setup.rig.safety.clearance / 2
