"""Users' objects: URDFs and PartNet-Mobility folders."""

import json
from codecs import BOM_UTF8

import numpy as np
import pytest
import trimesh
from articulated_play import OUT, mechanism_of
from hypothesis import given
from hypothesis import strategies as st
from scene_reading import CONFIG, catalogue, folders, refusal
from urdf_samples import (
    BLUE,
    RED,
    SWING,
    box,
    joint,
    link,
    mesh,
    write_cabinet,
    write_drawer,
    write_urdf,
)

from rl_bringup.cli import main
from rl_core.sim.bullet import connect
from rl_tasks.articulated.assets import link_shapes
from rl_tasks.articulated.assets.link_tree import MAX_JOINTS, LinkTree
from rl_tasks.articulated.assets.object_files import read_object
from rl_tasks.articulated.splits import SPLITS

CUBE = box("0.1 0.1 0.1")
MASS = '<inertial><mass value="1"/><inertia ixx="1" iyy="1" izz="1"/></inertial>'
QUARTER = np.pi / 2


def read(path, size=CONFIG.size, up="z"):
    thing, notes = read_object(path, size, up)
    return thing, "\n".join(notes)


@pytest.mark.parametrize("yaw", [0, QUARTER, 3.1415, -QUARTER])
@pytest.mark.parametrize(
    "limit", ['<limit lower="0" upper="100"/>', "", '<limit lower="-inf" upper="inf"/>']
)
def test_a_drawer_without_a_useful_limit_opens_toward_the_camera(tmp_path, yaw, limit):
    thing, notes = read(write_drawer(tmp_path / "drawer.urdf", limit, yaw))
    (slide,) = thing.joints
    assert slide.axis == pytest.approx((-1, 0, 0), abs=1e-3)
    length = np.ptp(thing.parts[1].vertices[:, 0])
    assert (slide.lower, slide.upper) == pytest.approx((0, 0.8 * length), abs=1e-3)
    opened = thing.parts[1].vertices + slide.upper * slide.axis - thing.bounds.mean(axis=0)
    assert np.linalg.norm(opened, axis=1).max() == pytest.approx(0.9 * CONFIG.size, abs=1e-3)
    assert thing.bounds[0, 2] == pytest.approx(0, abs=1e-6)
    assert "'to_tray'" in notes
    assert "kept from 0 to 0.48" in notes


def test_a_pull_opens_the_drawer_as_far_as_its_mended_limit(tmp_path):
    thing, _ = read(write_drawer(tmp_path / "drawer.urdf"))
    mechanism = mechanism_of(thing)
    front = np.array([thing.bounds[0, 0], 0, 0.08])
    assert mechanism.sealed_part(front, front + OUT, 0.01, 0.015) == 1
    mechanism.pull(1, front, front + OUT, 1000)
    assert mechanism.joints == pytest.approx(thing.limits[1])


@pytest.mark.process
@pytest.mark.ci
def test_the_command_scores_a_drawer(tmp_path, capsys):
    scene = write_drawer(tmp_path / "mes modèles" / "tiroir été.urdf")
    arguments = ["--scene", str(scene), "--out", str(tmp_path / "run"), "--episodes", "2"]
    assert not main(
        ["eval", "articulated", "--policy", "normal", "--json", "--workers", "1", *arguments]
    )
    printed = capsys.readouterr()
    assert json.loads(printed.out)["metrics"]["error"]["mean"] < 1
    assert "'to_tray'" in printed.err


def test_a_partnet_folder_stands_upright_in_its_colours(tmp_path):
    write_cabinet(tmp_path / "101")
    (tmp_path / "101" / "mobility_copy.urdf").write_text("not read")
    found = catalogue(tmp_path / "101")
    assert folders(found) == {split: ["101"] for split in SPLITS}
    assert not found.notes
    thing, _ = found.objects["train"]["Safe"][0].read(CONFIG)
    body, door = thing.parts
    assert np.ptp(thing.bounds, axis=0) == pytest.approx((0.176, 0.4, 0.48))
    assert door.vertices[:, 2].min() == pytest.approx(0.08)
    assert door.vertices[:, 0].min() == thing.bounds[0, 0]
    assert np.unique(door.colors, axis=0).tolist() == [list(RED)]
    assert np.unique(body.colors, axis=0).tolist() == [list(BLUE)]


def test_a_hollow_part_stays_hollow(tmp_path):
    mechanism = mechanism_of(read(write_cabinet(tmp_path))[0])
    inside = np.array([-0.07, 0.1, 0.24])
    assert mechanism.sealed_part(inside, inside + OUT, 0.05, 0.015) is None


def test_a_file_that_is_not_righted_stands_on_its_y_axis_when_asked(tmp_path):
    path = write_cabinet(tmp_path)
    righted = read(path)[0]
    lying = path.with_name("lying.urdf")
    lying.write_text(path.read_text("utf-8").replace("1.570796326794897", "0"), "utf-8")
    assert read(lying, up="y")[0].parts[1].vertices == pytest.approx(
        righted.parts[1].vertices, abs=1e-5
    )


def test_an_object_in_millimetres_is_scaled_or_remarked_on(tmp_path):
    knob = link("knob", box("50 50 50")), joint("oven", "knob", at="0 0 300")
    path = write_urdf(tmp_path / "a.urdf", link("oven", box("800 400 600")), *knob)
    assert np.ptp(read(path)[0].bounds, axis=0).max() == pytest.approx(CONFIG.size)
    assert "800 m long" in read(path, None)[1]


def test_a_lid_has_its_hinge_at_the_back(tmp_path):
    lid = link("lid", box("0.3 0.3 0.02", "0 0.15 0"))
    hinge = joint("box", "lid", at="0 -0.15 0.11", axis="1 0 0")
    thing, _ = read(write_urdf(tmp_path / "a.urdf", link("box", box("0.3 0.3 0.2")), lid, hinge))
    assert thing.joints[0].pivot[0] == pytest.approx(thing.bounds[1, 0])


@pytest.mark.parametrize(
    ("kind", "inside", "limits", "note"),
    [
        ("continuous", "", (0, QUARTER), "no limits"),
        ("revolute", '<limit effort="1"/>', (0, QUARTER), "no limits"),
        ("revolute", '<limit lower="-90" upper="0"/>', (-QUARTER, 0), "from -90 to 0"),
        ("revolute", '<limit lower="1.2" upper="0"/>', (0, 1.2), "swapped"),
        ("revolute", SWING + '<mimic joint="other"/>', (0, 1.5), "mimics"),
        ("prismatic", '<limit lower="100" upper="100.5"/>', (0, 0.5), "from 100 to 100.5"),
    ],
)
def test_joints_are_mended_and_the_user_is_told(tmp_path, kind, inside, limits, note):
    thing, notes = read(write_cabinet(tmp_path, kind, inside), None)
    assert thing.limits[:, 0] == pytest.approx(limits)
    assert note in notes


@pytest.mark.parametrize(
    ("shape", "kind", "inside", "axis", "note"),
    [
        (CUBE, "planar", "", "0 0 1", "is planar"),
        (CUBE, "floating", "", "0 0 1", "is floating"),
        (CUBE, "revolute", '<limit lower="0" upper="0"/>', "0 0 1", "no range"),
        (CUBE, "revolute", '<limit lower="nan" upper="1"/>', "0 0 1", "no range"),
        (CUBE, "revolute", SWING, "0 0 0", "no axis"),
        (mesh("textured_objs/None.obj"), "revolute", SWING, "0 0 1", "None.obj"),
        (box("0 0 0"), "revolute", SWING, "0 0 1", "carries no shape"),
    ],
)
def test_a_joint_that_cannot_be_used_stays_fixed(tmp_path, shape, kind, inside, axis, note):
    extra = link("knob", shape), joint("link_1", "knob", kind, inside, axis=axis)
    thing, notes = read(write_cabinet(tmp_path / "1", extra=extra))
    assert len(thing.joints) == 1
    assert note in notes
    alone = write_urdf(tmp_path / "alone.urdf", link("link_1", CUBE), *extra)
    assert note in refusal(alone)


def test_a_screw_cap_slides_and_turns_both_ways_through_an_empty_link(tmp_path):
    path = write_urdf(
        tmp_path / "bottle.urdf",
        *(link("bottle", box("0.2 0.2 0.4")), link("helper"), link("cap", CUBE)),
        joint("bottle", "helper", "prismatic", '<limit lower="0" upper="0.1"/>', "0 0 0.25"),
        joint("helper", "cap", "continuous", ""),
    )
    assert read(path, None)[0].limits.ravel() == pytest.approx((0, -QUARTER, 0.1, QUARTER))


def test_files_from_windows_give_the_same_object(tmp_path):
    plain = write_cabinet(tmp_path / "1")
    saved = write_cabinet(tmp_path / "Küche 2")
    for path in saved, *saved.parent.glob("textured_objs/*"):
        text = (
            path.read_bytes().replace(b"objs/", b"objs\\").replace(b"../images/", b"..\\images\\")
        )
        comment = "# façade\n".encode("latin-1") * (path != saved)
        path.write_bytes(BOM_UTF8 + (text + comment).replace(b"\n", b"\r\n"))
    for one, other in zip(read(plain)[0].parts, read(saved)[0].parts, strict=True):
        assert (one.vertices == other.vertices).all()
        assert (one.colors == other.colors).all()


@pytest.mark.parametrize(
    ("name", "content", "color"),
    [
        ("images/t_0.png", None, (0, 255, 0)),
        ("images/t_0.png", b"no picture", (0, 255, 0)),
        ("textured_objs/door.mtl", None, (178.5,) * 3),
    ],
)
def test_a_lost_texture_or_material_costs_only_a_colour(tmp_path, name, content, color):
    path = write_cabinet(tmp_path)
    (tmp_path / name).write_bytes(content) if content else (tmp_path / name).unlink()
    assert (read(path)[0].parts[1].colors == color).all()


@pytest.mark.parametrize(
    "name",
    [
        "package://shelf/meshes/a b.stl",
        "package://renamed/meshes/a b.ply",
        "../meshes/a b.glb",
        "../meshes/a b.off",
        "file://ROOT/meshes/a%20b.obj",
    ],
)
def test_meshes_are_found_and_scaled(tmp_path, name):
    root = tmp_path / "shelf"
    (root / "meshes").mkdir(parents=True)
    trimesh.creation.box((100, 200, 300)).export(root / "meshes" / f"a b{name[-4:]}")
    shape = mesh(name.replace("ROOT", str(root))).replace("<mesh", '<mesh scale="1e-3 1e-3 -1e-3"')
    path = write_urdf(root / "urdf" / "a.urdf", link("a"), link("b", shape), joint("a", "b"))
    assert sorted(np.ptp(read(path, None)[0].bounds, axis=0)) == pytest.approx((0.1, 0.2, 0.3))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("door.dae", "<COLLADA/>", "not a valid DAE"),
        ("door.fbx", "Kaydara", "not a mesh file"),
        ("door.obj", "", "empty"),
        ("door.obj", "version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("door.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 9\n", "line 4"),
        ("door.glb", "not a mesh at all, but some text", "damaged"),
    ],
)
def test_a_bad_mesh_gives_way_to_collision_shapes_or_is_refused(tmp_path, name, content, cause):
    (tmp_path / name).write_text(content)
    message = refusal(write_cabinet(tmp_path / "1", door=mesh(f"../{name}")))
    assert name in message
    assert cause in message
    door = mesh(f"../{name}") + box("0.4 1 0.04", kind="collision")
    assert name in read(write_cabinet(tmp_path / "2", door=door))[1]


@pytest.mark.parametrize(
    "body",
    [
        '<visual><geometry><capsule radius="0.1" length="0.28"/></geometry></visual>',
        box("0.3 0.2 ${0.96 * cos(pi / 3)}"),
        mesh("y up.glb"),
    ],
)
def test_a_body_of_any_kind_stands_at_its_full_height(tmp_path, body):
    trimesh.creation.box((0.3, 0.48, 0.2)).export(tmp_path / "y up.glb")
    path = write_urdf(tmp_path / "a.urdf", link("a", body), link("b", CUBE), joint("a", "b"))
    assert read(path, None)[0].bounds[:, 2] == pytest.approx((0, 0.48), abs=1e-6)


def test_a_urdf_in_a_markdown_fence_is_refused_for_that(tmp_path):
    path = write_drawer(tmp_path / "a.urdf")
    path.write_bytes(b"```xml\n" + path.read_bytes() + b"\n```\n")
    assert "line 1 is a Markdown code fence" in refusal(path)


def test_meshes_past_the_limits_are_refused(tmp_path, monkeypatch):
    path = write_cabinet(tmp_path / "1")
    with (path.parent / "textured_objs" / "door.obj").open("ab") as file:
        file.truncate((link_shapes.MAX_MESH_MEBIBYTES << 20) + 1)
    assert "door.obj is over the limit of 32 MiB" in refusal(path)
    monkeypatch.setattr(link_shapes, "MAX_TRIANGLES", 70)
    assert "over 70 triangles" in refusal(write_cabinet(tmp_path / "2"))


def keys(count):
    return [link(f"key{k}", CUBE) + joint("a", f"key{k}") for k in range(count)]


A, B, C = (link(name, CUBE) for name in "abc")
BAD_URDFS = {
    "no part that both moves": [A, B, joint("a", "b", "fixed")],
    "has 0 links": [],
    "two links named 'a'": [A, A],
    "'c', which is no link": [A, B, joint("c", "b")],
    "child of two joints": [A, B, C, joint("a", "b"), joint("a", "c"), joint("b", "c")],
    "'a' make a loop": [A, B, joint("a", "b"), joint("b", "a")],
    "'b' make a loop": [A, B, C, joint("b", "c"), joint("c", "b")],
    "no joints connect": [A, B, C, joint("a", "b")],
    "type 'hinge'": [A, B, joint("a", "b", "hinge")],
    'xyz="0,5 0 0"': [A, B, joint("a", "b", at="0,5 0 0")],
    'xyz="1"': [A, B, joint("a", "b", at="1")],
    'rpy="0 0"': [A, B, joint("a", "b", rpy="0 0")],
    "origin beyond": [A, B, joint("a", "b", at="1e300 0 0")],
    "'1,5'": [A, B, joint("a", "b", inside='<limit lower="0" upper="1,5"/>')],
    'size="1 1"': [A, link("b", box("1 1")), joint("a", "b")],
    "'b' has a vertex": [A, link("b", box("1e30 1 1")), joint("a", "b")],
    "not valid xacro": [A, B, joint("a", "b", at="${width} 0 0")],
    "mismatched tag": ["<link>"],
    f"over {MAX_JOINTS} joints": [A, *keys(MAX_JOINTS + 1)],
}


@pytest.mark.parametrize("cause", BAD_URDFS)
def test_a_bad_urdf_is_refused_with_its_cause(tmp_path, cause):
    assert cause in refusal(write_urdf(tmp_path / "bad.urdf", *BAD_URDFS[cause]))


def test_a_path_without_objects_is_refused(tmp_path):
    assert "no URDF" in refusal(tmp_path)
    assert "No such file" in refusal(tmp_path / "absent")


def test_the_most_joints_can_be_simulated(tmp_path):
    mechanism = mechanism_of(read(write_urdf(tmp_path / "a.urdf", A, *keys(MAX_JOINTS)))[0])
    mechanism.pull(MAX_JOINTS, np.array([0.2, 0, 0.2]), np.array([0.2, 0.05, 0.2]), 1000)
    assert mechanism.joints.nonzero()[0].tolist() == [MAX_JOINTS - 1]


@pytest.fixture(scope="module")
def peer():
    return connect()


@given(seed=st.integers(0, 2**32))
def test_parts_move_as_in_pybullets_own_reader(tmp_path_factory, peer, seed):
    rng = np.random.default_rng(seed)
    kinds = ["revolute", *rng.choice(["fixed", "revolute", "prismatic"], rng.integers(7))]
    elements = [link("0", CUBE, MASS)]
    for number, kind in enumerate(kinds, 1):
        rows = rng.uniform(-2, 2, (3, 3))
        rows[2] /= np.linalg.norm(rows[2])  # PyBullet takes an axis at its length
        at, rpy, axis = (" ".join(map(str, row)) for row in rows)
        hung = joint(rng.integers(number), number, kind, SWING, at, rpy, axis)
        elements += [link(number, CUBE, MASS), hung]
    path = write_urdf(tmp_path_factory.mktemp("tree") / "a.urdf", *rng.permutation(elements))
    tree = LinkTree(path, None)
    values = dict(zip(tree.joint_names, rng.uniform(0, 1.5, len(kinds)), strict=False))
    mechanism = mechanism_of(tree.thing)
    mechanism.put(np.array(list(values.values())))
    cubes = np.concatenate([part.vertices for part in mechanism.surfaces()]).reshape(-1, 36, 3)
    centres = (cubes.min(axis=1) + cubes.max(axis=1)) / 2

    peer.resetSimulation()
    body = peer.loadURDF(str(path), useFixedBase=True)
    for number in range(len(kinds)):
        name = peer.getJointInfo(body, number)[1].decode()
        peer.resetJointState(body, number, values.get(name, 0))
    for number in range(len(kinds)):
        position = peer.getLinkState(body, number, computeForwardKinematics=1)[4]
        assert np.linalg.norm(centres - position, axis=1).min() < 1e-4


def test_umpnets_meta_file_turns_the_object_and_chooses_its_joints(tmp_path):
    path = write_cabinet(tmp_path, extra=(link("knob", CUBE), joint("link_1", "knob")))
    meta = {"orientation": [0, 0.7071, 0, 0.7071], "scale": 0.55, "moveable_link": {"link_0": {}}}
    (tmp_path / "object_meta_info.json").write_text(json.dumps(meta))
    thing, _ = read(path)
    assert len(thing.joints) == 1
    assert thing.parts[1].vertices[:, 2].max() == thing.bounds[1, 2] == pytest.approx(0.176)


@pytest.mark.parametrize(
    "text", ["{", "[]", '{"orientation": [0, 0, 1]}', '{"moveable_link": "link_0"}']
)
def test_a_bad_meta_file_is_refused(tmp_path, text):
    write_cabinet(tmp_path)
    (tmp_path / "object_meta_info.json").write_text(text)
    assert "object_meta_info.json" in refusal(tmp_path)
