"""A Gazebo world or a scan becomes the place that Gazebo would show."""

import json
import math

import numpy as np
import pytest
import trimesh
from paths import REPOSITORY
from PIL import Image

from rl_core.contracts.data import EpisodeKey, Stream
from rl_core.contracts.errors import InputError
from rl_core.contracts.protocols import SceneFiles
from rl_core.geometry.planar import placed_in, seen_from
from rl_tasks.navigation.assets.building import CELL
from rl_tasks.navigation.assets.mesh_worlds import read_world
from rl_tasks.navigation.assets.occupancy_maps import read_map
from rl_tasks.navigation.assets.sdf_worlds import read_sdf
from rl_tasks.navigation.config import NavigationConfig, ViewConfig, WorldConfig
from rl_tasks.navigation.perceiver import view_intrinsics
from rl_tasks.navigation.sim.world import SimulatedBase
from rl_tasks.navigation.task import NavigationTask

KEY = EpisodeKey(Stream.TEST, "unseen", 0, 0)
WAREHOUSE = REPOSITORY.parent / "shared" / "data" / "worlds" / "small_warehouse"
GROUND = (
    "<include><uri>model://ground_plane</uri></include><include><uri>model://sun</uri></include>"
)
# Sizes and middles: a room of 6 by 4 m, a table on one thin leg, and a shelf that hangs low.
ROOM = [
    ((0.1, 4, 2), (-0.05, 2, 1)),
    ((0.1, 4, 2), (6.05, 2, 1)),
    ((6, 0.1, 2), (3, -0.05, 1)),
    ((6, 0.1, 2), (3, 4.05, 1)),
    ((1, 1, 0.04), (2, 2, 0.75)),
    ((0.02, 0.02, 0.75), (2, 2, 0.375)),
    ((1, 1, 0.04), (4.5, 2, 0.5)),
    ((1, 1, 0.02), (1, 1, 0.01)),
]
# A wall of 2 by 2 m in centimetres, that faces along x. Gazebo ignores `up_axis`.
POSTER = """<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema" version="1.4.1">
<asset><unit meter="0.01"/><up_axis>Y_UP</up_axis></asset>
<library_images><image id="i"><init_from>file://C:\\art\\Poster.PNG</init_from></image></library_images>
<library_effects><effect id="e"><profile_COMMON><technique sid="t"><phong><diffuse>
<texture texture="i" texcoord="uv"/></diffuse></phong></technique></profile_COMMON></effect>
</library_effects>
<library_materials><material id="m"><instance_effect url="#e"/></material></library_materials>
<library_geometries><geometry id="g"><mesh>
<source id="p"><float_array id="pa" count="12">0 100 0 0 -100 0 0 -100 200 0 100 200</float_array>
<technique_common><accessor source="#pa" count="4" stride="3"><param name="X" type="float"/>
<param name="Y" type="float"/><param name="Z" type="float"/></accessor></technique_common></source>
<source id="u"><float_array id="ua" count="8">0 0 1 0 1 1 0 1</float_array>
<technique_common><accessor source="#ua" count="4" stride="2"><param name="S" type="float"/>
<param name="T" type="float"/></accessor></technique_common></source>
<vertices id="v"><input semantic="POSITION" source="#p"/></vertices>
<triangles count="2" material="s"><input semantic="VERTEX" source="#v" offset="0"/>
<input semantic="TEXCOORD" source="#u" offset="0"/><p>0 1 2 0 2 3</p></triangles>
</mesh></geometry></library_geometries>
<library_visual_scenes><visual_scene id="w"><node name="wall"><translate>50 0 0</translate>
<instance_geometry url="#g"><bind_material><technique_common>
<instance_material symbol="s" target="#m"/></technique_common></bind_material></instance_geometry>
</node></visual_scene></library_visual_scenes><scene><instance_visual_scene url="#w"/></scene>
</COLLADA>"""


def link(geometry="<box><size>1 1 1</size></box>", inside="", part="visual", more=""):
    shown = f"<{part} name='v'>{inside}<geometry>{geometry}</geometry></{part}>"
    return f"<link name='l'>{more}{shown}</link>"


def model(content, name="m"):
    return f"<model name='{name}'>{content}</model>"


def pose(*values, attributes=""):
    return f"<pose {attributes}>{' '.join(map(str, values))}</pose>"


def write_world(folder, content):
    path = folder / "worlds" / "w.world"
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"<sdf version='1.9'><world name='w'>{content}</world></sdf>")
    return path


def write_model(folder, name, content):
    (folder / name).mkdir(parents=True)
    listed = "<sdf version='1.9'>old.sdf</sdf><sdf version='1.10'>new.sdf</sdf>"
    (folder / name / "model.config").write_text(f"<model><name>A & B</name>{listed}</model>")
    (folder / name / "new.sdf").write_text(f"<sdf>{model(content, name)}</sdf>")
    return folder / name


def room_world(folder):
    boxes = (
        link(f"<box><size>{x} {y} {z}</size></box>", pose(*at, 0, 0, 0)) for (x, y, z), at in ROOM
    )
    return write_world(folder, GROUND + "".join(model(b, f"b{k}") for k, b in enumerate(boxes)))


def bounds(path, assets=None):
    corners = np.concatenate([piece.triangles for piece in read_sdf(path, assets, False)[0]])
    return np.array([corners.min((0, 1)), corners.max((0, 1))])


def clearance_at(world, x, y):
    return world.clearance[tuple((seen_from(world.origin, (x, y, 0))[:2] // CELL).astype(int))]


def base_in(path, **settings):
    base = SimulatedBase(NavigationConfig(**settings), SceneFiles(path), 0.18)
    base.reset(KEY)
    return base


QUARTER = math.pi / 2
INCLUDE = "<include><uri>model://box</uri>{}</include>"
ONE_ON = pose(1, 0, 0, 0, 0, 0)


@pytest.mark.parametrize(
    "content",
    [
        INCLUDE.format(pose(0, 3, 0, 0, 0, 0)),
        model(INCLUDE.format("") + pose(0, 1, 0, 0, 0, QUARTER)),  # the box's own pose is 2 m on
        model(pose(0, 1, 0, 0, 0, QUARTER) + link(inside=ONE_ON, more=ONE_ON)),
        model(pose(0, 2, 0, 0, 0, 90, attributes="degrees='true'") + model(ONE_ON + link())),
        model(
            pose(0, 2, 0, 0, 0, 1, 1, attributes="rotation_format='quat_xyzw'") + link(more=ONE_ON)
        ),
        f"<frame name='f'>{pose(0, 2, 0, 0, 0, QUARTER)}</frame>"
        + model(pose(1, 0, 0, 0, 0, 0, attributes="relative_to='f'") + link()),
        model(link(more=ONE_ON) + pose(0, 3, 0, 0, 0, 0)).replace("'m'", "'m' placement_frame='l'"),
        model(link(more=ONE_ON)) + f"<state>{model(pose(0, 2, 0, 0, 0, QUARTER))}</state>",
        model(link("<box><size>2 2 2</size></box>"))
        + "<state><model name='m'><scale>.5 .5 .5</scale>"
        + f"<link name='l'>{pose(0, 3, 0, 0, 0, 0)}</link></model></state>",
        "<!-- a -- b --><gz:plugin/>" + model(pose(0, 3, 0, 0, 0, 0) + link(part="collision")),
        INCLUDE.format(pose(0, 3, 0, 0, 0, 0)).replace(
            "model://box", "https://fuel.gazebosim.org/1.0/Someone/models/box"
        ),
        *(
            model(pose(0, 3, 0, 0, 0, 0) + link(shape))
            for shape in (
                "<cylinder><radius>.5</radius><length>1</length></cylinder>",
                "<sphere><radius>.5</radius></sphere>",
                "<cone><radius>.5</radius><length>1</length></cone>",
                "<ellipsoid><radii>.5 .5 .5</radii></ellipsoid>",
            )
        ),
    ],
)
def test_every_way_to_place_a_shape_gives_the_same_place(content, tmp_path):
    write_model(tmp_path / "models", "box", pose(2, 0, 0, 0, 0, 0) + link())
    expected = np.array([[-0.5, 2.5, -0.5], [0.5, 3.5, 0.5]])
    assert bounds(write_world(tmp_path, content)) == pytest.approx(expected, abs=1e-6)


def test_legs_and_overhangs_count_at_the_robots_height_and_rugs_do_not(tmp_path):
    path = room_world(tmp_path)
    low, tall = (read_world(path, None, WorldConfig(), height) for height in (0.6, 1.0))
    assert clearance_at(low, 2.3, 2) == pytest.approx(0.29, abs=0.04)
    assert clearance_at(low, 4.5, 2) < 0.01 and clearance_at(tall, 2.3, 2) < 0.01
    assert clearance_at(low, 1, 1) > 0.9
    base = base_in(path, start=(1, 2, 0))
    assert base.move(0, 2) == pytest.approx(1 - 0.01 - 0.18, abs=0.015)


def test_episodes_stay_inside_the_walls_though_the_ground_goes_on(tmp_path):
    base = base_in(room_world(tmp_path))
    lattice = base.distances.lattice
    places = lattice.places[lattice.regions >= 0] + base.building.origin[:2]
    assert places.min(0) == pytest.approx([0.2, 0.2], abs=0.15)
    assert places.max(0) == pytest.approx([5.8, 3.8], abs=0.15)


def test_the_floor_is_the_one_above_the_ground_and_below_the_roof(tmp_path):
    slabs = (link("<box><size>6.2 4.2 .1</size></box>", pose(3, 2, z, 0, 0, 0)) for z in (0.15, 2))
    path = room_world(tmp_path)
    path.write_text(path.read_text().replace("</world>", "".join(map(model, slabs)) + "</world>"))
    assert "the floor is at z = 0.2 m" in read_world(path, None, WorldConfig(), 0.6).notes[0]


def poster_world(folder, uri="model://poster/meshes/Wall.DAE"):
    home = write_model(folder / "models", "poster", link(f"<mesh><uri>{uri}</uri></mesh>"))
    (home / "meshes").mkdir()
    (home / "meshes" / "wall.dae").write_text(POSTER)
    (home / "materials" / "textures").mkdir(parents=True)
    texels = np.zeros((8, 8, 3), np.uint8)
    texels[:4, :4, 0] = texels[4:, 4:, 1] = 255  # red at the top left, green at the bottom right
    Image.fromarray(texels).save(home / "materials" / "textures" / "poster.png")
    return write_world(folder, GROUND + "<include><uri>model://poster</uri></include>")


@pytest.mark.parametrize(
    "uri",
    ["model://poster/meshes/Wall.DAE", "file://models/poster/meshes/wall.dae", "meshes/wall.dae"],
)
def test_a_mesh_is_drawn_in_its_unit_at_its_node_with_its_texture_upright(uri, tmp_path):
    base = base_in(poster_world(tmp_path, uri), start=(-1, 0, 0))
    color, depth = base.render(base.pose, 1.0, view_intrinsics(ViewConfig()))
    assert depth[20, 20:44] == pytest.approx(1.5, abs=1e-3) and np.isinf(depth[0, 0])
    assert color[10, 22, 0] > 150 and color[30, 42, 1] > 150 and color[10, 42].max() < 30


def test_a_missing_texture_is_noted_and_drawn_plain(tmp_path):
    path = poster_world(tmp_path)
    next(tmp_path.rglob("poster.png")).unlink()
    notes = NavigationTask(NavigationConfig()).scene_notes(SceneFiles(path))
    assert "drawn plain: Poster.PNG" in notes[-1]
    base = base_in(path, start=(-1, 0, 0))
    color, _ = base.render(base.pose, 1.0, view_intrinsics(ViewConfig()))
    assert np.ptp(color[10:30, 22:42]) < 20


def test_a_missing_model_is_named_with_the_folders_and_found_under_the_assets(tmp_path):
    write_model(tmp_path / "elsewhere", "box", link())
    path = write_world(tmp_path, INCLUDE.format(""))
    with pytest.raises(
        InputError, match=rf"needs model://box.*Searched: .*{path.parent}.*--assets"
    ):
        bounds(path)
    assert "model://box" in read_sdf(path, None, skip_missing=True)[1][0]
    assert bounds(path, tmp_path / "elsewhere")[1] == pytest.approx([0.5] * 3)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("<model>", "Cannot read"),
        ("", "shows nothing"),
        (GROUND, "nothing stands on it"),
        (model(pose("0,5", 0, 0, 0, 0, 0) + link()), "<pose> is '0,5 0 0 0 0 0'"),
        (model(pose(0, 0, 0, 0, 0, 0, attributes="relative_to='x'") + link()), "no frame 'x'"),
        (model(pose(0, 0, 0, 0, 0, 0, attributes="relative_to='m'") + link()), "to itself"),
        (INCLUDE.format(""), "includes itself"),
        (model(link()), "no free space"),
    ],
)
def test_a_faulty_world_is_refused_with_its_cause(content, cause, tmp_path):
    write_model(tmp_path / "models", "box", INCLUDE.format(""))
    with pytest.raises(InputError, match=cause):
        base_in(write_world(tmp_path, content))


@pytest.mark.parametrize("name", ["scan.glb", "scan.obj"])
@pytest.mark.parametrize("up", ["y", "z"])
def test_a_scan_stands_upright_whichever_axis_is_up(name, up, tmp_path):
    boxes = [*ROOM, ((6, 4, 0.1), (3, 2, -0.05))]
    scan = trimesh.util.concatenate(
        [trimesh.creation.box(size).apply_translation(at) for size, at in boxes]
    ).apply_translation((0, 0, -1.3))
    if up == "y":
        scan.apply_transform(trimesh.transformations.rotation_matrix(-QUARTER, (1, 0, 0)))
    scan.export(tmp_path / name)
    world = read_world(tmp_path / name, None, WorldConfig(), 0.6)
    assert "z = -1.3 m" in world.notes[0] and f"{up} is taken to be up" in world.notes[1]
    assert clearance_at(world, 2.3, 2) == pytest.approx(0.29, abs=0.04)
    with pytest.raises(InputError, match=r"world\.scale"):
        read_world(tmp_path / name, None, WorldConfig(scale=100, floor=-130), 0.6)


@pytest.mark.skipif(not WAREHOUSE.is_dir(), reason="the outside data is absent")
def test_the_warehouses_walls_are_where_its_own_map_has_them():
    world = read_world(WAREHOUSE / "worlds" / "small_warehouse.world", None, WorldConfig(), 0.6)
    assert len(world.notes) == 1 and len(world.surfaces.mipmaps) > 10
    mapped = read_map(WAREHOUSE / "maps" / "005" / "map.yaml")

    def span(plan):
        cells = np.argwhere(plan.clearance > 0.4)
        return np.array(
            [placed_in(plan.origin, (*CELL * c, 0)) for c in (cells.min(0), cells.max(0))]
        )

    assert span(world) == pytest.approx(span(mapped), abs=0.3)


def mesh_link(uri):
    return link(f"<mesh><uri>{uri}</uri></mesh>")


@pytest.mark.parametrize("name", ["wall.obj", "wall.glb"])
def test_a_worlds_meshes_keep_their_own_axes(name, tmp_path):
    path = write_world(tmp_path, model(mesh_link(name)))
    trimesh.creation.box((4, 0.1, 2)).export(path.with_name(name))
    assert bounds(path)[1] == pytest.approx([2, 0.05, 1])


def test_the_inside_of_a_tall_box_is_no_floor(tmp_path):
    block = model(link("<box><size>3 3 2</size></box>", pose(0, 0, 1, 0, 0, 0.4)))
    world = read_world(write_world(tmp_path, GROUND + block), None, WorldConfig(), 0.6)
    inside = [clearance_at(world, x, y) for x in (-1, 0, 1) for y in (-1, 0, 1)]
    assert max(inside) < 0.02 and clearance_at(world, 2.5, 0) > 0.5


def test_a_corridor_stands_as_gltf_prescribes_and_is_ambiguous_otherwise(tmp_path):
    corridor = trimesh.creation.box((12, 2.6, 2))
    for name in ("scan.glb", "scan.obj"):
        corridor.export(tmp_path / name)
    assert "z = -1.3 m" in read_world(tmp_path / "scan.glb", None, WorldConfig(), 0.6).notes[0]
    with pytest.raises(InputError, match=r"Set world\.up"):
        read_world(tmp_path / "scan.obj", None, WorldConfig(), 0.6)


@pytest.mark.parametrize(("owner", "is_found"), [("chair", True), ("table", False)])
def test_a_renamed_model_finds_its_own_mesh_and_no_other_models(owner, is_found, tmp_path):
    folder = write_model(tmp_path / "models", "chair", mesh_link(f"model://{owner}/a.obj"))
    trimesh.creation.box().export(folder / "a.obj")
    folder.rename(folder.with_name("box"))
    (tmp_path / "box").mkdir()  # of the model's name, but no model
    pieces, notes = read_sdf(write_world(tmp_path, INCLUDE.format("")), None, skip_missing=True)
    assert bool(pieces) == is_found and bool(notes) != is_found


@pytest.mark.parametrize(("ending", "version"), [("", 10), ("/2", 2), ("/tip", 10)])
def test_fuels_cache_gives_the_named_or_newest_version(ending, version, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for each in (2, 9, 10):
        folder = tmp_path / "home/.gz/fuel/fuel.gazebosim.org/someone/models/box"
        write_model(folder, str(each), link(more=pose(each, 0, 0, 0, 0, 0)))
    uri = f"https://fuel.gazebosim.org/1.0/Someone/models/box{ending}"
    path = write_world(tmp_path, INCLUDE.format("").replace("model://box", uri))
    assert bounds(path).mean(axis=0)[0] == version


def test_a_merged_models_link_is_a_frame_of_the_model_around_it(tmp_path):
    write_model(tmp_path / "models", "box", link(more=ONE_ON))
    merged = INCLUDE.format("").replace("<include>", "<include merge='true'>")
    beside = model(pose(3, 0, 0, 0, 0, 0, attributes="relative_to='l'") + link(), "beside")
    assert bounds(write_world(tmp_path, model(merged + beside)))[1, 0] == 4.5


def test_a_resaved_world_opens_or_is_refused_for_its_encoding(tmp_path):
    path = write_world(tmp_path, model(link(), "José"))
    text = f"<!-- licence -->\n<?xml version='1.0'?>{path.read_text()}"
    path.write_text(text, "utf-8-sig")
    assert bounds(path)[1] == pytest.approx([0.5] * 3)
    path.write_text(text, "cp1252")
    with pytest.raises(InputError, match="UTF-8"):
        bounds(path)


@pytest.mark.parametrize(("name", "lost"), [("a.obj", "material.mtl"), ("a.gltf", "gone.png")])
def test_a_lost_material_file_or_gltf_picture_is_noted(name, lost, tmp_path):
    path = write_world(tmp_path, GROUND + model(mesh_link(name)))
    box = trimesh.creation.box()
    box.visual = trimesh.visual.TextureVisuals(box.vertices[:, :2], image=Image.new("RGB", (2, 2)))
    box.export(mesh := path.with_name(name))
    if name == "a.obj":
        mesh.with_name(lost).unlink()
    else:
        mesh.write_text(json.dumps(json.loads(mesh.read_text()) | {"images": [{"uri": lost}]}))
    assert lost in read_world(path, None, WorldConfig(), 0.6).notes[-1]
