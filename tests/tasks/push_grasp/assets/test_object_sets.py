"""Folders of objects, laid out as the public sets are."""

import numpy as np
import pytest
import trimesh
from PIL import Image
from push_grasp_play import BOX, key, play, setup_for
from setups import shipped_setup

from rl_core.contracts.errors import InputError
from rl_tasks.push_grasp.assets import convex_parts, object_sets
from rl_tasks.push_grasp.assets.mesh_files import read_model
from rl_tasks.push_grasp.assets.object_sets import object_files

MESH = """<robot name="it"><link name="world"/><link name="body">
<visual><geometry><mesh filename="{0}" scale="{2} {2} {2}"/></geometry></visual>
<collision><geometry><mesh filename="{1}" scale="{2} {2} {2}"/></geometry></collision></link>
<joint name="fixed" type="fixed"><parent link="world"/><child link="body"/>
<origin rpy="1.5708 0 0"/></joint></robot>"""


def write(path, mesh=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    (mesh or trimesh.creation.box((0.03, 0.04, 0.05))).export(path)
    return path


def notes_of(folder, *overrides):
    return " ".join(setup_for(None, *overrides, assets=folder).scene_notes())


@pytest.mark.parametrize(
    ("kept", "others"),
    [
        (
            ["can/google_16k/textured.obj", "pear/google_16k/textured.obj"],
            [
                "can/google_16k/nontextured.stl",
                "can/tsdf/textured.obj",
                "can/clouds/merged_cloud.ply",
            ],
        ),
        (["Mug/meshes/model.obj", "Shoe/meshes/model.obj"], ["Mug/meshes/model_vhacd.obj"]),
        (["A0.obj", "A1.obj", "my model.STL"], ["A0.stl", "._A1.obj", "__MACOSX/A2.obj"]),
        (
            ["cup/visual.obj", "toy_1.obj", "toy_2.obj"],
            ["cup/collision_0.obj", "cup/collision_1.obj"],
        ),
        (["Mug/model.obj"], ["Mug/model_collision_0.obj", "Mug/model_collision_1.obj"]),
        (["models/obj_01.ply"], ["models_eval/obj_01.ply"]),
        (["textured.obj"], ["nontextured.ply"]),
    ],
)
def test_each_object_is_found_once_in_its_best_form(kept, others, tmp_path):
    for name in (*kept, *others):
        write(tmp_path / name)
    (tmp_path / "loop").symlink_to(tmp_path)
    assert sorted(object_files(tmp_path)) == sorted(tmp_path / name for name in kept)


def test_a_urdf_stands_for_its_meshes_and_shows_its_visual_one(tmp_path):
    write(tmp_path / "ball/seen.obj", trimesh.creation.icosphere(2, 20))
    write(tmp_path / "ball/felt.obj", trimesh.creation.box((40, 30, 20)))
    write(tmp_path / "ball/seen.stl")
    (tmp_path / "ball.urdf").write_text(MESH.format("ball/seen.obj", "ball/felt.obj", 0.001))
    assert object_files(tmp_path) == [tmp_path / "ball.urdf"]
    shape, _ = read_model(tmp_path / "ball.urdf").shape()
    assert np.ptp(shape.hulls[0], axis=0) == pytest.approx((0.04, 0.02, 0.03), abs=1e-5)
    assert np.linalg.norm(shape.surface.vertices, axis=1) == pytest.approx(0.02, abs=1e-5)


def test_the_camera_sees_a_texture_finer_than_the_triangles(tmp_path):
    box = trimesh.creation.box((0.06, 0.06, 0.02))
    stripes = np.tile(np.repeat([(255, 0, 0), (0, 255, 0)], 16, axis=0), (8, 2, 1)).astype("u1")
    box.visual = trimesh.visual.TextureVisuals(
        box.vertices[:, :2] / 0.06 + 0.5, image=Image.fromarray(stripes)
    )
    surface = read_model(write(tmp_path / "box.obj", box)).surface
    stripe = (surface.vertices[surface.triangles, 0].mean(axis=1) + 0.03) // 0.015
    green = surface.colors[surface.triangles[:, 0], 1] > 127
    assert (green == stripe.clip(0, 3) % 2).mean() > 0.9


def test_a_cup_is_hollow_and_is_split_only_once(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    ring = trimesh.creation.annulus(0.025, 0.03, 0.02, sections=12)
    hulls = read_model(write(tmp_path / "ring.stl", ring)).shape()[0].hulls
    assert np.linalg.norm(np.vstack(hulls)[:, :2], axis=1).min() > 0.02
    monkeypatch.setattr(convex_parts, "convex_decomposition", None)
    np.testing.assert_equal(read_model(tmp_path / "ring.stl").shape()[0].hulls, hulls)


def test_what_cannot_be_used_is_named_and_the_rest_is_piled_and_cleared(tmp_path):
    write(tmp_path / "brick.obj")
    (tmp_path / "bar.urdf").write_text(BOX.format(0.12, 0.03, 0.02))
    write(tmp_path / "slab.obj", trimesh.creation.box((0.15, 0.1, 0.03)))
    write(tmp_path / "millimetres.obj", trimesh.creation.box((30, 40, 50)))
    (tmp_path / "empty.stl").touch()
    notes = notes_of(tmp_path)
    assert "slab.obj measures 0.15 × 0.1 × 0.03 m, and mostly lies so that fingers" in notes
    assert "millimetres.obj measures 30 × 40 × 50. Give metres" in notes
    assert "empty.stl is empty" in notes and "2 of its 5 objects" in notes
    assert "3 of its 5 objects" in notes_of(tmp_path, "scene.keep_misfits=true")
    setup = setup_for(None, "scene.dropped_things=[3,3]", policy="geometric", assets=tmp_path)
    (episode,) = play(setup, [key(0, "random")])
    assert episode[-1].next_truth["complete"] and episode[-1].next_truth["lifted"] == 3


@pytest.mark.parametrize(("unit", "said"), [(1000, "0.001"), (100, "0.01"), (0.001, "1000")])
def test_a_set_in_another_unit_is_told_its_scale(unit, said, tmp_path):
    write(tmp_path / "brick.stl", trimesh.creation.box(unit * np.array((0.03, 0.04, 0.09))))
    with pytest.raises(InputError, match=f"not in metres.*scene.asset_scale={said}$"):
        notes_of(tmp_path)
    assert "1 of its 1" in notes_of(tmp_path, f"scene.asset_scale={said}")


def test_a_thin_angle_is_not_its_hull(tmp_path):
    arms = [
        trimesh.creation.box(bounds=[(0, 0, 0), (x, y, 0.004)])
        for x, y in ((0.1, 0.01), (0.01, 0.1))
    ]
    shape, _ = read_model(write(tmp_path / "angle.obj", trimesh.util.concatenate(arms))).shape()
    assert shape.volume < 1.5 * 0.2 * 0.01 * 0.004


def test_a_urdf_whose_visual_mesh_is_lost_shows_what_collides(tmp_path):
    write(tmp_path / "felt.obj")
    (tmp_path / "it.urdf").write_text(MESH.format("gone.obj", "felt.obj", 1))
    assert "1 of its 1" in notes_of(tmp_path)


def test_one_asset_is_painted_as_the_target_and_no_other_has_its_colour(tmp_path):
    for number, side in enumerate((0.03, 0.06)):
        brick = trimesh.creation.box([side] * 3)
        brick.visual.vertex_colors = (78, 121, 167)
        write(tmp_path / f"{number}.ply", brick)
    setup = setup_for(None, "mode=retrieve", policy="geometric", assets=tmp_path)
    for episode in play(setup, [key(0), key(1)]):
        assert episode[-1].next_truth["complete"] and episode[-1].next_truth["lifted"] < 3


def test_a_folder_with_nothing_to_use_or_too_much_is_refused(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="holds no object"):
        notes_of(tmp_path)
    write(tmp_path / "slab.obj", trimesh.creation.box((0.15, 0.1, 0.03)))
    with pytest.raises(InputError, match=r"No object in .* can be used.*slab\.obj"):
        notes_of(tmp_path)
    with pytest.raises(InputError, match="is not a folder"):
        notes_of(tmp_path / "slab.obj")
    monkeypatch.setattr(object_sets, "MAX_OBJECTS", 0)
    with pytest.raises(InputError, match="holds 1 objects"):
        notes_of(tmp_path)


@pytest.mark.learning
def test_scanned_household_objects_are_cleared(shared_data):
    setup = shipped_setup("push_grasp", assets=shared_data / "ycb")
    episodes = play(setup, [key(index, "random") for index in range(5)])
    assert sum(each[-1].next_truth["complete"] for each in episodes) >= 4


def test_a_set_is_read_once_until_a_file_changes(tmp_path, monkeypatch):
    write(tmp_path / "brick.obj")
    first = notes_of(tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(object_sets, "read_model", None)
        assert notes_of(tmp_path) == first
    write(tmp_path / "brick.obj", trimesh.creation.box((0.15, 0.1, 0.03)))
    with pytest.raises(InputError, match="No object"):
        notes_of(tmp_path)
