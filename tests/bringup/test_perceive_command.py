"""`rl perceive` on files as users have them."""

import json

import cv2
import numpy as np
import pytest
import trimesh
from camera_forms import CLOTH, LENSES, LOOKING_DOWN, POSITION, Form, photograph
from PIL import Image
from tabletop_scenes import BLUE, WOOD, Sheet, view

from rl_bringup.cli import main

SHEET = Sheet(0.5, 0.3, centre=(0.1, 0.3))
FRAME = view([SHEET], WOOD)
DEPTH = np.round(FRAME.depth * 1000).astype(np.uint16)
K = "444 0 159.5\n0 444 159.5\n0 0 1\n"
POSE = "1 0 0 0\n0 -1 0 0.08\n0 0 -1 2\n0 0 0 1\n"
CAMERA_INFO = """image_width: 320
image_height: 320
camera_matrix: {rows: 3, cols: 3, data: [444., 0., 159.5, 0., 4.44e2, 159.5, 0., 0., 1.]}
distortion_coefficients: {rows: 1, cols: 5, data: [0, 0, 0, 0, 0]}
"""
RECTIFIED = """camera_matrix: {data: [450, 0, 150, 0, 450, 150, 0, 0, 1]}
distortion_coefficients: {data: [0.1, 0, 0, 0, 0]}
projection_matrix: {data: [444, 0, 159.5, 0, 0, 444, 159.5, 0, 0, 0, 1, 0]}
"""
ECHOED = "height: 320\nwidth: 320\nd: []\nk:\n" + "".join(f"- {n}\n" for n in K.split()) + "---\n"
BY_COLUMNS = {"width": 320, "height": 320, "intrinsic_matrix": FRAME.intrinsics.T.ravel().tolist()}
OPENCV = """%YAML:1.0
---
camera_matrix: !!opencv-matrix
   rows: 3
   cols: 3
   dt: d
   data: [ 444., 0., 159.5, 0., 444., 159.5, 0., 0., 1. ]
"""
BINNED = """{width: 800, height: 700, k: [888, 0, 399.5, 0, 888, 349.5, 0, 0, 1],
binning_x: 2, binning_y: 2, roi: {x_offset: 80, y_offset: 30, width: 640, height: 640}}"""
CLEAN = {
    "color": ("color.png", FRAME.color),
    "depth": ("depth.png", DEPTH),
    "intrinsics": ("k.txt", K),
    "pose": ("pose.txt", POSE),
}


def write(path, content):
    if isinstance(content, str | bytes):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    elif path.suffix == ".npy":
        np.save(path, content)
    elif content.dtype == np.uint8:
        Image.fromarray(content).save(path)
    else:
        cv2.imwrite(str(path), content)


@pytest.fixture
def perceive(tmp_path, capfd):
    def run(*options, scale="0.001", **changed):
        arguments = ["perceive", "--json", f"--depth-scale={scale}", *map(str, options)]
        for flag, (name, content) in {**CLEAN, **changed}.items():
            if name is None:
                continue
            if content is not None:
                write(tmp_path / name, content)
            arguments += [f"--{flag}", str(tmp_path / name)]
        status = main(arguments)
        printed = capfd.readouterr()
        if status == 0:
            return json.loads(printed.out)
        assert (status, printed.out, printed.err.count("\n")) == (2, "", 1), printed.err
        return printed.err

    return run


def test_reproduces_the_known_values_of_a_real_view(shared_data, tmp_path, capsys):
    folder = shared_data / "rgbd"
    arguments = ["perceive", "--depth-scale", "0.0001", "--json", "--out", str(tmp_path)]
    arguments += ["--set", "method=threshold"]  # the view is of things in a bin
    arguments += [f"--{name}={folder}/input-0.{name}.png" for name in ("color", "depth")]
    arguments += [f"--{name}={folder}/camera-0.{name}.txt" for name in ("intrinsics", "pose")]
    assert main(arguments) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["points"] == 192_143
    assert result["centroid"] == pytest.approx((0.9292, 0.1666, -0.2269), abs=5e-5)
    assert result["table_height"] == pytest.approx(-0.26, abs=0.015)  # the bin's floor
    mask = np.load(tmp_path / "maps.npz")["mask"]
    grid = result["grid"]
    whisk_handle = (0.944, 0.289)
    bare_floor = (0.9, 0.1)
    cells = ((np.array([whisk_handle, bare_floor]) - grid["origin"]) / grid["cell"]).astype(int)
    assert mask[cells[:, 1], cells[:, 0]].tolist() == [True, False]


@pytest.mark.parametrize("name", ["000002", "000004", "000005", "000008"])
def test_real_frames_of_a_low_camera_need_no_pose(name, shared_data, tmp_path, capsys):
    folder = shared_data / "rgbd-low"
    arguments = ["perceive", "--depth-scale", "0.001", "--json", "--out", str(tmp_path)]
    arguments += [f"--{part}={folder}/{part}/{name}.png" for part in ("color", "depth")]
    assert main([*arguments, f"--intrinsics={folder}/cam_params_realsense.json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["points"] == np.count_nonzero(cv2.imread(f"{folder}/depth/{name}.png", -1))
    heights = trimesh.load(tmp_path / "cloud.ply").vertices[:, 2]
    assert abs(np.median(heights[-10_000:])) < 0.005  # the picture's lowest rows are floor
    assert np.percentile(heights, 2) > -0.04 and np.percentile(heights, 98) > 0.25


def test_without_a_pose_the_table_is_at_zero(perceive):
    slanted = view([SHEET], WOOD, position=(0, -0.6, 1.3), pitch=0.5, depth_noise=0.002)
    pictures = {"color": ("c.png", slanted.color), "depth": ("d.npy", slanted.depth)}
    result = perceive(scale="1", pose=(None, None), **pictures)
    assert result["area"] == pytest.approx(SHEET.area, rel=0.03)
    assert np.abs(result["table_plane"]).max() < 0.005


@pytest.mark.parametrize(("name", "options"), [("c.png", ["--raw"]), ("image_raw.png", [])])
def test_raw_pictures_are_undistorted(name, options, perceive):
    form = Form(LENSES[3], binning=(1, 1))
    color, metres = photograph(form, rectified=False)
    files = {
        "color": (name, color),
        "depth": ("d.npy", metres),
        "intrinsics": ("k.json", json.dumps({"k": form.k.tolist(), "d": form.lens[1]})),
        "pose": ("p.npy", np.column_stack([LOOKING_DOWN.as_matrix(), POSITION])),
    }
    result = perceive(*options, "--set", "grid.cell=0.01", scale="1", **files)
    assert result["area"] == pytest.approx(CLOTH.area, rel=0.02)


def test_reports_and_saves_the_cloth(perceive, tmp_path):
    out = tmp_path / "new" / "out"
    result = perceive("--flat-area", 2 * SHEET.area, "--out", out)
    assert result["points"] == 320 * 320
    assert result["coverage"] == pytest.approx(0.5, rel=0.025)
    cloud = trimesh.load(out / "cloud.ply")
    cloth = cloud.vertices[(cloud.colors[:, :3] == BLUE).all(axis=1)]
    assert cloth.mean(axis=0) == pytest.approx((*SHEET.centre, SHEET.z), abs=0.001)
    maps = np.load(out / "maps.npz")
    assert np.median(maps["height"][maps["mask"]]) == pytest.approx(SHEET.z, abs=1e-4)
    assert np.array_equal(np.array(Image.open(out / "mask.png"))[::-1] > 0, maps["mask"])
    assert np.array_equal(np.array(Image.open(out / "color_map.png"))[::-1], maps["color"])
    assert json.loads((out / "perception.json").read_text())["format_version"] == 1
    saved = {file: file.read_bytes() for file in out.iterdir()}
    assert "already holds" in perceive("--out", out, "--set", "grid.cell=0.02")
    assert {file: file.read_bytes() for file in out.iterdir()} == saved


def test_output_replaces_nothing_of_the_users(perceive, tmp_path):
    (tmp_path / "mask.png").write_text("mine")
    assert "already holds" in perceive("--out", tmp_path)
    assert "is a file" in perceive("--out", tmp_path / "mask.png" / "out")
    assert (tmp_path / "mask.png").read_text() == "mine"


def test_settings_that_are_given_are_kept_and_the_rest_fitted(perceive):
    fine = perceive("--set", "grid.cell=0.004")
    assert fine["grid"]["cell"] == 0.004
    assert fine["area"] == pytest.approx(SHEET.area, rel=0.02)
    small = perceive("--set", "grid.size=64", "grid.origin=[-0.3, -0.1]", "table_height=0.001")
    assert (small["grid"]["size"], small["grid"]["origin"]) == (64, [-0.3, -0.1])
    assert small["table_height"] == 0.001
    assert "Did you mean 'table_height'" in perceive("--set", "table_heigth=0")
    assert "inside the map" in perceive("--set", "grid.origin=[5, 5]")
    assert "--flat-area is 0" in perceive("--flat-area", 0)


@pytest.mark.parametrize(
    "setting", ["grid.cell=5", "grid.origin=[-640, -560]", "table_height=75", "min_height=4"]
)
def test_a_setting_in_another_unit_is_refused(perceive, setting):
    assert "Give metres, " in perceive("--set", setting)


SAME = {
    "tabs, BOM and CRLF": {
        "pose": ("p.txt", "\ufeff" + POSE.replace(" ", "\t").replace("\n", "\r\n"))
    },
    "commas and comments": {
        "intrinsics": ("k.csv", "# K: lab 2\n" + K.replace(" ", ", ") + "% end")
    },
    "a Latin-1 comment": {"pose": ("p.txt", b"# cam\xe9ra\n" + POSE.encode())},
    "printed by NumPy": {"intrinsics": ("k.txt", str(FRAME.intrinsics))},
    "a matrix in .npy": {"intrinsics": ("k.npy", FRAME.intrinsics)},
    "3×4 pose": {"pose": ("p.txt", POSE.removesuffix("0 0 0 1\n"))},
    "camera_info file": {"intrinsics": ("k.yaml", CAMERA_INFO)},
    "camera_info of a distorting lens": {"intrinsics": ("k.yaml", RECTIFIED)},
    "CR line ends": {"intrinsics": ("k.yaml", CAMERA_INFO.replace("\n", "\r"))},
    "echoed camera_info": {"intrinsics": ("k.txt", ECHOED)},
    "Open3D's JSON": {"intrinsics": ("k.json", json.dumps(BY_COLUMNS, indent="\t"))},
    "OpenCV's YAML": {"intrinsics": ("k.yml", OPENCV)},
    "named numbers": {"intrinsics": ("k.yaml", "fx: 444\nfy: 444\nppx: 159.5\nppy: 159.5\n")},
    "binning and a region": {"intrinsics": ("k.yaml", BINNED)},
    "float32 TIFF": {"depth": ("d.tiff", DEPTH / np.float32(1000)), "scale": "1"},
    "float64 TIFF": {"depth": ("d.tiff", DEPTH / 1000), "scale": "1"},
    ".npy depth": {"depth": ("d.npy", DEPTH[..., None].astype(">i4"))},
    "alpha": {"color": ("c.png", np.dstack([FRAME.color, np.full((320, 320), 255, np.uint8)]))},
    "16-bit colour": {"color": ("c.png", FRAME.color[..., ::-1] * np.uint16(257))},
}


@pytest.mark.parametrize("form", SAME)
def test_other_forms_of_the_same_files_give_the_same_result(perceive, form):
    assert perceive(**SAME[form]) == perceive()


def test_grey_colour_is_read(perceive):
    result = perceive(color=("c.png", FRAME.color[..., 1]))
    assert result["table_color"] == [WOOD[1]] * 3
    assert result["area"] == pytest.approx(perceive()["area"], rel=0.02)


def test_holes_are_not_points(perceive):
    counts = DEPTH.copy()
    metres = FRAME.depth.copy()
    counts[0, :2] = (0, 65535)
    metres[0, :4] = (0, np.nan, np.inf, 3e38)
    assert perceive(depth=("d.png", counts))["points"] == 320 * 320 - 2
    assert perceive(depth=("d.npy", counts.astype(np.float32)))["points"] == 320 * 320 - 2
    assert perceive(depth=("d.npy", metres), scale="1")["points"] == 320 * 320 - 4


PNG = cv2.imencode(".png", DEPTH)[1].tobytes()
WRONG = {
    "No such file": {"depth": ("absent.png", None)},
    "Is a directory": {"pose": (".", None)},
    "is empty": {"color": ("c.png", b"")},
    "not a picture": {"color": ("c.png", "text")},
    "is damaged": {"depth": ("d.png", PNG[: len(PNG) // 2])},
    "Python objects": {"depth": ("d.npy", np.array([{}]))},
    "has the shape": {"depth": ("d.npy", np.ones(7))},
    "is 8-bit": {"depth": ("d.png", (DEPTH // 10).astype(np.uint8))},
    "nearly black": {"color": ("c.png", FRAME.color * np.uint16(16))},
    "3 channels": {"depth": CLEAN["color"]},
    "colour and depth files swapped": {"color": CLEAN["depth"], "depth": CLEAN["color"]},
    "320×200": {"depth": ("d.png", DEPTH[:200])},
    "8192 pixels": {"depth": ("d.png", np.ones((2, 9000), np.uint16))},
    "no valid depth": {"depth": ("d.png", DEPTH * 0)},
    "is 1 mm: set its depth scale to 0.001": {"scale": "1"},
    "set its depth scale to 1.": {"depth": ("d.npy", FRAME.depth)},
    "not nan": {"scale": "nan"},
    "not -1": {"scale": "-1"},
    "pose files swapped": {"intrinsics": CLEAN["pose"], "pose": CLEAN["intrinsics"]},
    "decimals need a point": {"intrinsics": ("k.txt", K.replace(".", ","))},
    "line 2: 'fy'": {"intrinsics": ("k.txt", K.replace("0 444", "0 fy"))},
    "not UTF-8": {"intrinsics": ("k.txt", K.encode("utf-16"))},
    "1 MiB": {"intrinsics": ("k.txt", K * 50_000)},
    "k.txt is transposed": {"intrinsics": ("k.txt", str(FRAME.intrinsics.T))},
    "in pixels": {"intrinsics": ("k.txt", K.replace("444", "3.6"))},
    "from 32 to 6400": {"intrinsics": ("k.txt", K.replace("444", "444000"))},
    "4 times the other": {"intrinsics": ("k.txt", K.replace("0 444", "0 44"))},
    "skew of 444": {"intrinsics": ("k.txt", K.replace("444 0", "444 444"))},
    "not true or false": {"intrinsics": ("k.yaml", CAMERA_INFO.replace("1.]", "true]"))},
    "0,1 looks like a decimal comma": {"intrinsics": ("k.yaml", RECTIFIED.replace("0.1", "0,1"))},
    "this resolution": {"intrinsics": ("k.txt", K.replace("159.5", "640"))},
    "as in one of 160×160": {"intrinsics": ("k.txt", "222 0 79.5 0 222 79.5 0 0 1")},
    "is 0.1 mm: set its depth scale to 0.0001": {"depth": ("d.png", DEPTH * 10)},
    "is for 640×640": {"intrinsics": ("k.yaml", CAMERA_INFO.replace("320", "640"))},
    "not valid camera_info": {"intrinsics": ("k.yaml", CAMERA_INFO.replace("]}", "", 1))},
    # With these four commas, twelve numbers would count as sixteen.
    "line 1: 1,0 has a decimal comma": {"pose": ("p.csv", "1,0;0;0;0,1\n0;-1;0;0,08\n0;0;-1;1,9")},
    "at line 2. Use plain spaces": {"intrinsics": ("k.yaml", CAMERA_INFO.replace("\n", "\n\t"))},
    "line 2: a cell is empty": {"pose": ("p.csv", POSE.replace(" ", ",").replace("0.08", ""))},
    "'#N/A' is not a number": {"pose": ("p.csv", POSE.replace(" ", ",").replace("0.08", "#N/A"))},
    "NaN": {"pose": ("p.txt", POSE.replace("0.08", "nan"))},
    "scales or shears": {"pose": ("p.txt", POSE.replace("-1", "-1.1"))},
    "'(1)' is not a number": {"pose": ("p.csv", POSE.replace("-1", "(1)"))},
    "mirror": {"pose": ("p.txt", POSE.replace("-1", "1", 1))},
    "it is transposed": {"pose": ("p.txt", "1 0 0 0\n0 -1 0 0\n0 0 -1 0\n0 0.08 2 1")},
    "millimetres, convert": {"pose": ("p.txt", POSE.replace("2", "2000"))},
}


@pytest.mark.parametrize("cause", WRONG)
def test_a_wrong_file_gives_one_message_with_the_cause(perceive, cause):
    assert cause in perceive(**WRONG[cause])
