"""Users' arrangements, meshes, masks and logs."""

import cv2
import numpy as np
import pytest
import trimesh
from push_grasp_play import (
    BLUE,
    BOX,
    CENTRE,
    RED,
    arrangement,
    key,
    line,
    play,
    setup_for,
    write_log,
)

from rl_core.contracts.errors import InputError
from rl_core.geometry.poses import matrix_from_pose
from rl_tasks.push_grasp.agent.samples import derive_samples
from rl_tasks.push_grasp.assets.arrangements import read_arrangements
from rl_tasks.push_grasp.config import PushGraspConfig
from rl_tasks.push_grasp.log_import import read_log
from rl_tasks.push_grasp.targets import read_mask

CONFIG = PushGraspConfig()


def test_the_samples_lie_as_their_files_say(shared_data):
    setup = setup_for(shared_data / "clutter")
    files = read_arrangements(setup.files.scene, None, CONFIG)
    assert [len(each.blocks) for each in files] == [4, 3, 5, 3, 6]
    assert "left out 6 objects outside the workspace, on lines 1, " in setup.scene_notes()[0]
    world = setup.make_environment().world
    for index in range(5):
        world.reset(key(index))
        for number, at in world.robot.pile.positions().items():
            assert np.linalg.norm(at - world.scene.blocks[number].pose.position) < 0.005


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: ("# mine\n\n" + text.replace(" ", "\t  ") + "\n \n").encode(),
        lambda text: text.strip().replace("cube", "./cube").encode(),
    ],
)
def test_a_file_as_people_save_it_gives_the_same_blocks(save, tmp_path):
    path = arrangement(tmp_path, line(0.01, -0.02, yaw=0.5), line(0.1), line(0.3))
    (clean,) = read_arrangements(path, None, CONFIG)
    path.write_bytes(save(path.read_text()))
    (saved,) = read_arrangements(path, None, CONFIG)
    assert [each.pose for each in saved.blocks] == [each.pose for each in clean.blocks]
    assert saved.blocks[0].pose.position == pytest.approx((0.01, -0.02, 0.0225))
    assert len(saved.dropped) == 1


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ("cube.urdf 1 0 0 0.5 0", "line 2: expected a file name"),
        (line().replace(".9", ",9"), "line 2: expected .* decimal points"),
        (line(color=(1, 0, 0)) + " 0", "line 2: expected .* 'cube.urdf 1' stands before"),
        (line(name="x" * 300 + ".obj"), "line 2: there is no"),
        (line(name="flat.obj"), "line 2: .*flat.obj has a flat shape"),
        (line(color=(255, 0, 0)), "line 2: a number is out of range"),
        (line(z="nan"), "line 2: a number is out of range"),
        (line(yaw=90), "line 2: give the angles in radians"),
        (line(name="absent.obj"), "line 2: there is no .*absent.obj"),
        (line(name="words.obj"), "line 2: .*words.obj"),
        (line(name="huge.obj"), "line 2: .*huge.obj measures 45 × 45 × 45. Give metres"),
        ("\n".join([line()] * 50), "has 51 objects, and the limit is 50"),
    ],
)
def test_a_bad_line_is_named(bad, message, tmp_path):
    (tmp_path / "words.obj").write_text("no mesh\n")
    slope = 0.05 * np.array([(0, 0, 0), (1, 0, 1), (1, 1, 1), (0, 1, 0)])
    faces = [(0, 1, 2), (0, 2, 3), (2, 1, 0), (3, 2, 0)]
    trimesh.Trimesh(slope, faces).export(tmp_path / "flat.obj")
    trimesh.creation.box((45, 45, 45)).export(tmp_path / "huge.obj")
    with pytest.raises(InputError, match=f"scene.txt.*{message}"):
        setup_for(arrangement(tmp_path, line(0.1), bad)).make_environment()


def test_an_empty_table_and_an_absent_target_are_named(tmp_path):
    with pytest.raises(InputError, match=r"scene.txt has no object in the workspace"):
        setup_for(arrangement(tmp_path, line(0.4))).make_environment()
    with pytest.raises(InputError, match=r"scene.txt has no object of the colour"):
        setup_for(arrangement(tmp_path, line()), "mode=retrieve").make_environment()


def test_an_object_on_the_robots_other_side_is_left_out(tmp_path):
    (read,) = read_arrangements(arrangement(tmp_path, line(), line(-1.0), line(-1.1)), None, CONFIG)
    assert (len(read.blocks), read.dropped) == (2, [1])


@pytest.mark.parametrize(("height", "top"), [(0.05, 0.09), (0.042, 0.082)])
def test_a_mesh_on_top_of_another_is_turned_so_that_it_fits(height, top, tmp_path):
    """Of the two frames that V-REP may have given it, one sinks into the plate."""
    trimesh.creation.box((0.042, 0.042, 0.05)).export(tmp_path / "post.obj")
    (tmp_path / "plate.urdf").write_text(BOX.format(0.1, 0.1, 0.04))
    lines = line(name="plate.urdf", z=0.02), line(name="post.obj", z=0.04 + height / 2)
    (read,) = read_arrangements(arrangement(tmp_path, *lines), None, CONFIG)
    post = read.blocks[1]
    heights = post.shape.surface.moved(matrix_from_pose(post.pose)).vertices[:, 2]
    assert (heights.min(), heights.max()) == pytest.approx((0.04, top), abs=1e-4)


@pytest.mark.parametrize(
    "save",
    [
        lambda mask: mask,
        lambda mask: mask.astype(np.uint16),
        lambda mask: np.dstack([0 * mask, 0 * mask, 255 * mask]),
        lambda mask: 255 * np.dstack([mask | 1] * 3 + [mask]),
        lambda mask: 255 * np.dstack([mask] * 3 + [mask | 1]),
    ],
)
def test_a_mask_as_programs_save_it_covers_the_same_cells(save, tmp_path):
    mask = np.zeros((128, 128), np.uint8)
    mask[30:40, 80:90] = 1
    cv2.imwrite(str(tmp_path / "one.png"), save(mask))
    assert (read_mask(tmp_path / "one.png", 128) == mask[::-1]).all()
    cv2.imwrite(str(tmp_path / "two.png"), save(mask | mask.T))
    with pytest.raises(InputError, match=r"two.png has 2 white patches"):
        read_mask(tmp_path / "two.png", 128)


def test_assets_may_lie_in_another_folder(tmp_path):
    (tmp_path / "my blocks").mkdir()
    scene = arrangement(tmp_path / "my blocks", line()).rename(tmp_path / "scene.txt")
    world = setup_for(scene, assets=tmp_path / "my blocks").make_environment().world
    assert world.reset(key()).truth["start"][0] == pytest.approx((*CENTRE, 0.0225), abs=0.001)


@pytest.mark.parametrize("how", ["mask", "color"])
def test_the_target_is_given_by_a_mask_or_by_a_colour(how, tmp_path):
    lines = [line(0, -0.1, BLUE), line(0.1, 0.1, RED)]
    given = ["target.low=[170,100,100]", "target.high=[10,255,255]"]
    if how == "mask":
        lines.insert(0, line(-0.1, 0.0, RED))
        mask = np.zeros((256, 256), np.uint8)
        mask[70:86, 170:186] = 255  # 2 mm a pixel, +y up
        cv2.imwrite(str(tmp_path / "mask.png"), mask)
        given = [f"target.mask={tmp_path / 'mask.png'}"]
    setup = setup_for(arrangement(tmp_path, *lines), "mode=retrieve", *given, policy="grasp_only")
    (episode,) = play(setup, [key()])
    assert setup.task.metrics(episode)["completion"] == 1
    assert episode[0].executed.parameters["position"][:2] == pytest.approx(CENTRE + 0.1, abs=0.02)


@pytest.mark.parametrize(
    ("program", "pushing", "grasping", "yaw"),
    [
        ("vpg", (0, 0, 111.5, 126), (1, 4, 111.5, 161.5), 0),
        ("more", (0, 4, 126, 111.5), (1, 0, 161.5, 111.5), -np.pi / 2 - 180),  # as MORE moves
    ],
)
def test_both_logs_give_the_same_episodes(program, pushing, grasping, yaw, tmp_path):
    actions = [pushing, grasping, grasping, pushing, grasping]  # the last has no reward yet
    first, second = read_log(CONFIG, write_log(tmp_path, program, actions, [0.5, 1, 0, 0], [2]))
    assert [len(first), len(second)] == [2, 1] and first[-1].last and second[-1].last
    pushed, grasped = (step.executed.parameters for step in first)
    stroke = 0.1 * np.array([np.cos(yaw), np.sin(yaw), 0])
    assert pushed["end"] - pushed["start"] == pytest.approx(stroke, abs=1e-9)
    assert grasped["position"] == pytest.approx((*np.add(CENTRE, (0.1, 0)), 0.008))
    assert np.cos(grasped["yaw"]) == pytest.approx(0, abs=1e-9)
    cells = np.argwhere(first[0].observation["mask"])
    assert CONFIG.perception.grid.to_world(cells.mean(axis=0)) == pytest.approx(
        np.add(CENTRE, (0.1, 0)), abs=0.002
    )
    labels = [
        next(s["label"] for r, s in derive_samples(CONFIG, e) if r == "grasp")
        for e in (first, second)
    ]
    assert labels == [1, 0]


@pytest.mark.parametrize(("rotation", "moves"), [(0, True), (16, False)])
def test_a_push_of_mores_dipn_goes_where_its_arm_went(rotation, moves, tmp_path):
    write_log(tmp_path, "more", [(0, rotation, 126, 112), (1, 0, 162, 112)], [0, 1])
    np.savetxt(tmp_path / "transitions" / "is-exploit.log.txt", [1, 1])
    after = str(tmp_path / "data" / "depth-heightmaps" / "000001.0.depth.png")
    cv2.imwrite(after, np.roll(cv2.imread(after, cv2.IMREAD_ANYDEPTH), 30 * moves, axis=0))
    ((pushed, _),) = read_log(CONFIG, tmp_path)
    stroke = pushed.executed.parameters["end"] - pushed.executed.parameters["start"]
    assert stroke == pytest.approx((0.1, 0, 0), abs=1e-9)


@pytest.mark.parametrize(
    ("snapshot", "labels", "carried"),
    [
        ("reactive", [], [False, True]),
        (None, [1, 0], [False, True]),
        (None, [1.3, 0], [True, False]),
        ("reinforcement", [1, 0], [True, False]),
    ],
)
def test_vpgs_reactive_method_logs_a_success_as_zero(snapshot, labels, carried, tmp_path):
    write_log(tmp_path, "vpg", [(1, 4, 112, 162)] * 2, [1, 0])
    np.savetxt(tmp_path / "transitions" / "label-value.log.txt", labels)
    (tmp_path / "models").mkdir()
    if snapshot:
        (tmp_path / "models" / f"snapshot-backup.{snapshot}.pth").touch()
    (episode,) = read_log(CONFIG, tmp_path)
    assert [step.next_observation["carried"] for step in episode] == carried


def test_a_log_has_the_resolution_that_it_names(tmp_path):
    write_log(tmp_path, "vpg", [(1, 4, 111.5, 161.5)], [1])
    np.savetxt(tmp_path / "info" / "heightmap-resolution.txt", [0.001])
    ((step,),) = read_log(CONFIG, tmp_path)
    cells = np.argwhere(step.observation["mask"])
    bar = np.add(CENTRE, (0.05, 0))
    assert CONFIG.perception.grid.to_world(cells.mean(axis=0)) == pytest.approx(bar, abs=0.002)
    assert step.executed.parameters["position"][:2] == pytest.approx(bar)


@pytest.mark.parametrize(
    ("actions", "message"),
    [
        ("\n1 16 112 162\n", "line 2: expected 0 or 1, a rotation"),
        ("1 0.39 112 162\n", "line 1: expected 0 or 1, a rotation"),
        ("1 0.5 0 0.04 1.57 -1 -1\n", "line 1: .* MORE's planners"),
        ("1 4 112 162\n" * 9, "has 9 rows, and reward-value.log.txt 1"),
    ],
)
def test_actions_that_do_not_fit_their_log_are_named(actions, message, tmp_path):
    write_log(tmp_path, "more", [(1, 4, 112, 162)], [1])
    (tmp_path / "transitions" / "executed-action.log.txt").write_text(actions)
    with pytest.raises(InputError, match=f"executed-action.log.txt.*{message}"):
        list(read_log(CONFIG, tmp_path))


def test_a_log_of_one_line_is_read_and_a_damaged_one_is_named(tmp_path):
    write_log(tmp_path, "vpg", [(1, 4, 112, 162)], [1])
    assert [len(episode) for episode in read_log(CONFIG, tmp_path)] == [1]
    (tmp_path / "data" / "depth-heightmaps" / "000000.0.depth.png").unlink()
    with pytest.raises(InputError, match=r"000000.0.depth.png"):
        list(read_log(CONFIG, tmp_path))
    (tmp_path / "transitions" / "reward-value.log.txt").write_text("1\n1 x\n")
    with pytest.raises(InputError, match=r"reward-value.log.txt, line 2"):
        list(read_log(CONFIG, tmp_path))
