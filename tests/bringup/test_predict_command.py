"""`rl predict` on the sample picture, and its benchmark on a frame whose truth is known."""

import json

import cv2
import numpy as np
import pytest
from paths import REPOSITORY
from tabletop_scenes import BLUE, Sheet, view

from rl_core.geometry.poses import matrix_from_pose
from rl_core.perception import MapGrid

SAMPLE = REPOSITORY / "examples" / "frame"
SAMPLE_AREA = 0.119  # m², from the mesh of the simulated shirt that it shows
FILES = {
    "--color": SAMPLE / "color.png",
    "--depth": SAMPLE / "depth.png",
    "--depth-scale": 0.001,
    "--intrinsics": SAMPLE / "intrinsics.txt",
    "--pose": SAMPLE / "pose.txt",
}
PICTURE = [word for pair in FILES.items() for word in pair]
LEFT_DOT = (40, 150, 255)  # BGR


def test_the_sample_is_lifted_by_two_points_of_the_saved_mask(rl_here, tmp_path):
    (tmp_path / "mine.txt").write_text("kept")
    result = json.loads(rl_here("predict", "cloth", *PICTURE, "--out", tmp_path, "--json").stdout)
    assert result["action"]["primitive"] == "lift" and result["reason"] is None
    assert result["area"] == pytest.approx(SAMPLE_AREA, abs=0.005)
    assert result["coverage_source"] == "policy" and 0.2 < result["coverage"] < 0.7
    assert json.loads((tmp_path / "prediction.json").read_text()) == result
    assert (tmp_path / "mine.txt").read_text() == "kept"

    grid = MapGrid(**json.loads((tmp_path / "perception.json").read_text())["grid"])
    mask = np.load(tmp_path / "maps.npz")["mask"]
    for point in result["action"]["parameters"].values():
        assert mask[tuple(grid.to_cells(point).round().astype(int))]

    drawn = cv2.imread(str(tmp_path / "action.png"))
    left = result["action"]["parameters"]["left"]
    in_camera = np.linalg.solve(np.loadtxt(FILES["--pose"]), (*left, 1))[:3]
    column, row, _ = np.loadtxt(FILES["--intrinsics"]) @ in_camera / in_camera[2]
    scale = 656 / len(cv2.imread(str(FILES["--color"])))
    assert tuple(drawn[round(row * scale), round(column * scale)]) == LEFT_DOT


@pytest.mark.parametrize("task", ["cloth", "push_grasp", "articulated"])
def test_released_checkpoints_act(rl_here, task):
    run = REPOSITORY / "tests" / "formats" / "1" / "runs" / task
    result = json.loads(rl_here("predict", task, *PICTURE, "--checkpoint", run, "--json").stdout)
    assert result["action"]["primitive"] in ("lift", "grasp", "push", "attach")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["navigation"], "cannot choose an action from one picture"),
        (["cloth", "--rig", REPOSITORY / "config/rigs/mobile_base.yaml"], "needs one with arms"),
        (["push_grasp", "--policy", "random", "--flat-area", 0.3], "no use for a flat area"),
        (["articulated", "--goal-color", FILES["--color"]], "--goal-color and --goal-depth"),
    ],
)
def test_bad_input_is_named(rl_here, words, message):
    done = rl_here("predict", *words, *PICTURE, status=2)
    assert message in done.stderr and not done.stdout


@pytest.mark.parametrize("name", ["action.png", "perception.json"])
def test_nothing_is_overwritten(rl_here, tmp_path, name):
    (tmp_path / name).write_text("mine")
    done = rl_here("predict", "cloth", *PICTURE, "--out", tmp_path, status=2)
    assert f"already holds a {name}" in done.stderr
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def test_a_camera_under_the_table_is_refused(rl_here, tmp_path):
    np.savetxt(tmp_path / "pose.txt", np.eye(4))
    done = rl_here("predict", "cloth", *PICTURE, "--pose", tmp_path / "pose.txt", status=2)
    assert "not above the table" in done.stderr
    (tmp_path / "pose.txt").write_text(done.stderr[done.stderr.index("[") :].rstrip(".\n"))
    done = rl_here("predict", "cloth", *PICTURE, "--pose", tmp_path / "pose.txt", "--json")
    assert json.loads(done.stdout)["area"] == pytest.approx(SAMPLE_AREA, abs=0.005)


def save_frame(folder, sheet, true_sheet, coverage):
    folder.mkdir(parents=True)
    frame = view([sheet])
    cv2.imwrite(str(folder / "color.png"), frame.color[..., ::-1].copy())
    cv2.imwrite(str(folder / "depth.png"), np.rint(frame.depth * 1e4).astype(np.uint16))
    mask = (view([true_sheet]).color == BLUE).all(axis=2)
    cv2.imwrite(str(folder / "mask.png"), mask * np.uint8(255))
    np.savetxt(folder / "intrinsics.txt", frame.intrinsics)
    np.savetxt(folder / "pose.txt", matrix_from_pose(frame.world_from_camera))
    (folder / "truth.json").write_text(json.dumps({"coverage": coverage}))


def test_the_benchmark_compares_with_the_truth(rl_here, tmp_path):
    heap = Sheet(0.3, 0.2, z=0.06, angle=0)
    save_frame(tmp_path / "lab" / "flat", Sheet(), Sheet(), 1)
    save_frame(tmp_path / "lab" / "half", heap, Sheet(0.6, 0.2, z=0.06, angle=0), 0.4)
    save_frame(tmp_path / "far" / "beside", heap, Sheet(0.1, 0.4, centre=(0.5, 0.08), angle=0), 0.4)
    figures = json.loads(rl_here("bench", "real_frames", "--frames", tmp_path, "--json").stdout)

    lab = figures["frames"]["lab"]
    assert lab["flat"]["iou"] > 0.96
    assert lab["half"]["iou"] == pytest.approx(0.5, abs=0.04)
    totals = figures["sources"]["lab"]
    counts = [
        totals[key] for key in ("good_masks", "flat", "flat_left", "crumpled", "crumpled_left")
    ]
    assert counts == [1, 1, 1, 1, 0]
    assert totals["farthest_grasp"] < 0.01
    far = figures["sources"]["far"]
    assert far["least_iou"] == 0 and 0.3 <= far["farthest_grasp"] <= 0.61
    assert far["coverage_error"] == abs(figures["frames"]["far"]["beside"]["coverage"] - 0.4)

    (tmp_path / "far" / "beside" / "truth.json").write_text('{"coverage": 40}')
    done = rl_here("bench", "real_frames", "--frames", tmp_path, status=2)
    assert "truth.json cannot be used" in done.stderr
