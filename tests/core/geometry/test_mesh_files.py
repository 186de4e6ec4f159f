"""Mesh files give the same surface in every format, placed as RViz places it."""

import json
import struct
from codecs import BOM_UTF8

import DracoPy
import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from transforms3d.euler import euler2mat

from rl_core.contracts.errors import InputError
from rl_core.geometry.mesh_files import read_mesh, read_pieces

BOX = trimesh.creation.box((1, 2, 4))
TRIANGLE = "v 0 0 0\nv 1 0 0\nv 0 1 0\n"


def saved(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def words(values):
    return " ".join(map(str, np.ravel(values)))


def obj(vertices, polygons):
    lines = [f"v {words(vertex)}" for vertex in vertices]
    return "\n".join(lines + [f"f {words(np.add(polygon, 1))}" for polygon in polygons])


def rows(vertices, polygons):
    lines = [*map(words, vertices), *(f"{len(each)} {words(each)}" for each in polygons)]
    return "\n".join(lines) + "\n"


def off(vertices, polygons):
    return f"OFF\n{len(vertices)} {len(polygons)} 0\n{rows(vertices, polygons)}"


def ply(vertices, polygons, form="ascii"):
    header = (
        f"ply\nformat {form} 1.0\nelement vertex {len(vertices)}\n"
        "property float x\nproperty float y\nproperty float z\n"
        f"element face {len(polygons)}\nproperty list uchar int vertex_indices\nend_header\n"
    )
    if form == "ascii":
        return header + rows(vertices, polygons)
    order = "<" if "little" in form else ">"
    faces = b"".join(struct.pack(f"{order}B{len(each)}i", len(each), *each) for each in polygons)
    return header.encode() + np.array(vertices, f"{order}f4").tobytes() + faces


def dae(vertices, polygons, asset="", transform=""):
    return f"""<?xml version="1.0" encoding="utf-8"?>
<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema" version="1.4.1">
<asset>{asset}</asset><library_geometries><geometry id="g"><mesh>
<source id="s"><float_array id="a" count="{np.size(vertices)}">{words(vertices)}</float_array>
<technique_common><accessor source="#a" count="{len(vertices)}" stride="3">
<param name="X" type="float"/><param name="Y" type="float"/><param name="Z" type="float"/>
</accessor></technique_common></source>
<vertices id="v"><input semantic="POSITION" source="#s"/></vertices>
<polylist count="{len(polygons)}"><input semantic="VERTEX" source="#v" offset="0"/>
<vcount>{words([len(each) for each in polygons])}</vcount>
<p>{words(np.concatenate(polygons))}</p></polylist></mesh></geometry></library_geometries>
<library_visual_scenes><visual_scene id="scene"><node id="n">{transform}
<instance_geometry url="#g"/></node></visual_scene></library_visual_scenes>
<scene><instance_visual_scene url="#scene"/></scene></COLLADA>"""


WRITERS = {
    "a.obj": obj,
    "a.off": off,
    "a.dae": dae,
    "ascii.ply": ply,
    "little.ply": lambda *mesh: ply(*mesh, "binary_little_endian"),
    "big.ply": lambda *mesh: ply(*mesh, "binary_big_endian"),
}


@pytest.mark.parametrize("name", WRITERS)
@settings(max_examples=20)
@given(seed=st.integers(0, 2**32))
def test_concave_polygons_of_mixed_sizes_keep_their_area(tmp_path_factory, name, seed):
    rng = np.random.default_rng(seed)
    vertices, polygons, area = [], [], 0.0
    for count in (3, 4, *rng.integers(4, 20, 3)):
        angles = (np.arange(count) + rng.uniform(0, 0.4, count)) * 2 * np.pi / count
        star = rng.uniform(0.1, 1, count) * np.exp(1j * angles)
        area += (star.conj() * np.roll(star, -1)).imag.sum() / 2
        polygons.append(len(vertices) + np.arange(count)[:: rng.choice((1, -1))])
        vertices += list(np.c_[star.real, star.imag, 0 * angles] @ euler2mat(*rng.uniform(0, 6, 3)))
    path = saved(tmp_path_factory.mktemp("stars") / name, WRITERS[name](vertices, polygons))
    assert read_mesh(path).area == pytest.approx(area, rel=1e-4)


@pytest.mark.parametrize("start", range(10))
def test_a_polygon_that_runs_around_a_hole_keeps_it(tmp_path, start):
    outer = [(0, 0, 0), (3, 0, 0), (3, 3, 0), (0, 3, 0)]
    inner = [(1, 1, 0), (1, 2, 0), (2, 2, 0), (2, 1, 0)]
    ring = np.roll([0, 1, 2, 3, 0, 4, 5, 6, 7, 4], start)
    assert read_mesh(saved(tmp_path / "a.obj", obj(outer + inner, [ring]))).area == pytest.approx(8)


@pytest.mark.parametrize("name", ["a.obj", "a.off", "a.dae", "ascii.ply", "a.STL"])
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_text_from_other_systems_gives_the_same_solid(tmp_path, name, newline):
    write = WRITERS.get(name, lambda *_: BOX.export(file_type="stl_ascii"))
    text = "\n" + write(BOX.vertices, BOX.faces)
    mesh = read_mesh(saved(tmp_path / name, BOM_UTF8 + text.replace("\n", newline).encode()))
    assert mesh.is_watertight
    assert mesh.volume == pytest.approx(8)


@pytest.mark.parametrize("first", b"\0\t\n\f\r x")
@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_a_binary_plys_data_may_begin_with_any_byte(tmp_path, first, newline):
    content = ply(BOX.vertices, BOX.faces, "binary_little_endian")
    header, end, data = content.partition(b"end_header\n")
    content = (header + end).replace(b"\n", newline) + bytes([first]) + data[1:]
    assert read_mesh(saved(tmp_path / "a.ply", content)).volume == pytest.approx(8, rel=1e-4)


def test_a_ply_may_have_other_elements_and_colour_its_faces(tmp_path):
    text = ply(BOX.vertices, [(0, 1, 3, 2)]).rstrip() + " 0 51 255\n"
    text = text.replace("element vertex", "element camera 1\nproperty float zoom\nelement vertex")
    colors = "property uchar red\nproperty uchar green\nproperty uchar blue\n"
    text = text.replace("end_header\n", f"{colors}end_header\n2.5\n")
    (piece,) = read_pieces(saved(tmp_path / "a.ply", text))
    assert np.ptp(piece.triangles, axis=(0, 1)).tolist() == [0, 2, 4]
    assert piece.colors.tolist() == [[0, 51, 255]] * 2


def test_a_binary_stl_may_have_any_comment(tmp_path):
    content = b"solid pi\xe8ce".ljust(80) + BOX.export(file_type="stl")[80:]
    assert read_mesh(saved(tmp_path / "a.stl", content)).volume == pytest.approx(8)


@pytest.mark.parametrize("up", ["X_UP", "Y_UP", "Z_UP"])
def test_collada_has_a_unit_and_nodes_but_no_up_axis(tmp_path, up):
    asset = f'<unit meter="0.01"/><up_axis>{up}</up_axis>'
    transform = "<translate>0 0 10</translate><rotate>0 0 1 90</rotate>"
    path = saved(tmp_path / "a.dae", dae(BOX.vertices, BOX.faces, asset, transform))
    assert 100 * read_mesh(path).bounds.ravel() == pytest.approx((-1, -0.5, 8, 1, 0.5, 12))


def test_collada_may_have_two_cameras_of_one_name(tmp_path):
    optics = "<optics><technique_common><perspective><xfov>50</xfov></perspective>"
    camera = f'<camera id="c">{optics}</technique_common></optics></camera>'
    node = '<node id="k"><instance_camera url="#c"/></node>'
    text = dae(BOX.vertices, BOX.faces, transform=2 * node)
    text = text.replace("</asset>", f"</asset><library_cameras>{camera}</library_cameras>")
    assert read_mesh(saved(tmp_path / "a.dae", text)).volume == pytest.approx(8)


def gltf(folder, *, draco=False, nodes=({"mesh": 0},), changes=(), cut=None):
    """Write `BOX` as a .gltf and its buffer."""
    data = BOX.vertices.astype("<f4").tobytes() + BOX.faces.astype("<u4").tobytes()
    primitive = {"attributes": {"POSITION": 0}, "indices": 1}
    accessors = [
        {"componentType": 5126, "count": 8, "type": "VEC3", "bufferView": 0},
        {"componentType": 5125, "count": 36, "type": "SCALAR", "bufferView": 0, "byteOffset": 96},
    ]
    header = {"asset": {"version": "2.0"}, "scenes": [{"nodes": [0]}], "nodes": nodes}
    if draco:
        data = DracoPy.encode(BOX.vertices, BOX.faces)[:cut]
        name = "KHR_draco_mesh_compression"
        primitive["extensions"] = {name: {"bufferView": 0, "attributes": {"POSITION": 0}}}
        header |= {"extensionsUsed": [name], "extensionsRequired": [name]}
        for accessor in accessors:
            del accessor["bufferView"]
    saved(folder / "a b.bin", data)
    header |= {
        "buffers": [{"uri": "a%20b.bin", "byteLength": len(data)}],
        "bufferViews": [{"buffer": 0, "byteLength": len(data)}],
        "accessors": accessors,
        "meshes": [{"primitives": [primitive]}],
    }
    return saved(folder / "a.gltf", json.dumps(header | dict(changes)))


@pytest.mark.parametrize("draco", [False, True])
def test_gltf_stands_on_its_y_axis_with_its_nodes_applied(tmp_path, draco):
    nodes = [
        {"translation": [0, 10, 1], "children": [1]},
        {"rotation": [0, 0, 0.5**0.5, 0.5**0.5], "scale": [-3, 1, 1], "mesh": 0},
    ]
    mesh = read_mesh(gltf(tmp_path, draco=draco, nodes=nodes))
    assert mesh.bounds.ravel() == pytest.approx((-1, -3, 8.5, 1, 1, 11.5), abs=1e-3)
    assert mesh.volume == pytest.approx(24, rel=1e-3)  # positive, although a node mirrors it


def test_a_gltf_keeps_what_hangs_on_a_camera(tmp_path):
    nodes = [{"camera": 0, "translation": [5, 0, 0], "children": [1]}, {"mesh": 0}]
    cameras = [{"type": "perspective", "perspective": {"yfov": 1, "znear": 1, "aspectRatio": 1}}]
    mesh = read_mesh(gltf(tmp_path, nodes=nodes, changes={"cameras": cameras}))
    assert mesh.bounds[:, 0] == pytest.approx((4.5, 5.5))


def fan_glb(path, moved_corner):
    """Write a fan of normalised shorts around a square, and move one corner by a sparse value."""
    corners = [(0, 0, 0), (32767, 0, 0), (99, 99, 0), (0, 32767, 0), (32767, 32767, 0)]
    data = np.array(corners, "<i2").tobytes() + struct.pack("<H", moved_corner)
    sparse = {
        "count": 1,
        "indices": {"bufferView": 0, "byteOffset": 30, "componentType": 5123},
        "values": {"bufferView": 0, "byteOffset": 24},
    }
    positions = {"bufferView": 0, "componentType": 5122, "count": 4, "type": "VEC3"}
    header = {
        "asset": {"version": "2.0"},
        "extensionsRequired": ["KHR_mesh_quantization"],
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0, "scale": [0.5, 0.7, 1]}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "mode": 6}]}],
        "accessors": [positions | {"normalized": True, "sparse": sparse}],
        "bufferViews": [{"buffer": 0, "byteLength": len(data)}],
        "buffers": [{"byteLength": len(data)}],
    }
    text = json.dumps(header).encode().ljust(1024)
    chunks = struct.pack("<I4s1024sI4s", 1024, b"JSON", text, len(data), b"BIN") + data
    return saved(path, struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks)


def test_a_gltf_may_have_fans_of_quantised_and_sparse_positions(tmp_path):
    mesh = read_mesh(fan_glb(tmp_path / "a.glb", moved_corner=2))
    assert mesh.area == pytest.approx(0.35)
    assert mesh.extents == pytest.approx((0.5, 0, 0.7))
    with pytest.raises(InputError, match="damaged"):
        read_mesh(fan_glb(tmp_path / "a.glb", moved_corner=9))


@pytest.mark.parametrize("kind", ["obj", "off"])
@pytest.mark.parametrize("radius", [0.002, 0.02, 2000])
def test_a_face_with_many_corners_is_whole_at_any_size(tmp_path, kind, radius):
    turns = np.exp(2j * np.pi * np.arange(64) / 64) * np.tile((radius, 0.9 * radius), 32)
    rows = [f"{each.real} {each.imag} 0\n" for each in turns]
    text = f"OFF\n64 1 0\n{''.join(rows)}64 {words(range(64))}\n"
    if kind == "obj":
        text = f"v {'v '.join(rows)}f {words(range(1, 65))}\n"
    mesh = read_mesh(saved(tmp_path / f"gear.{kind}", text))
    assert len(mesh.faces) == 62
    assert mesh.area == pytest.approx(32 * 0.9 * radius**2 * np.sin(np.pi / 32), rel=1e-5)


def test_a_gltf_that_cannot_be_decoded_names_the_cause(tmp_path):
    with pytest.raises(InputError, match="Draco"):
        read_mesh(gltf(tmp_path, draco=True, cut=30))
    with pytest.raises(InputError, match="EXT_meshopt_compression"):
        read_mesh(gltf(tmp_path, changes={"extensionsRequired": ["EXT_meshopt_compression"]}))
    path = gltf(tmp_path)
    (tmp_path / "a b.bin").unlink()
    with pytest.raises(InputError, match=r"a b\.bin"):
        read_mesh(path)


def test_an_obj_has_the_colours_of_its_materials(tmp_path):
    Image.new("RGB", (2, 2), (0, 0, 200)).save(tmp_path / "blue sky.png")
    saved(tmp_path / "my colours.mtl", "newmtl red\n Kd 1 0 0\nnewmtl sky\nmap_Kd blue sky.png\n")
    faces = "f 1 2 3\nusemtl red\nf 1/9 2/1 3\nusemtl sky\nf 1/1 2/1 3/1\nusemtl lost\nf 1 2 3\n"
    path = saved(tmp_path / "a.obj", f"mtllib my colours.mtl\n{TRIANGLE}vt 0.5 0.5\n{faces}")
    colors = [None if each.colors is None else each.colors.tolist() for each in read_pieces(path)]
    assert colors == [None, [[255, 0, 0]], [[0, 0, 200]], None]


@pytest.mark.parametrize("kind", ["obj", "ply", "glb"])
def test_vertex_colours_are_kept(tmp_path, kind):
    painted = trimesh.Trimesh(BOX.vertices, BOX.faces, vertex_colors=(0, 51, 255))
    painted.export(tmp_path / f"a.{kind}")
    (piece,) = read_pieces(tmp_path / f"a.{kind}")
    assert (piece.colors == (0, 51, 255)).all()


def test_an_obj_may_colour_only_some_vertices(tmp_path):
    text = TRIANGLE + "v 0 0 1 1 0 0\nv 0 0 2\nf 1 2 3\nf 2 4 5\n"
    assert read_mesh(saved(tmp_path / "a.obj", text)).area == pytest.approx(1)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.dae", "version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("a.dae", "<COLLADA/>", "not a valid DAE"),
        ("a.dae", dae(BOX.vertices, BOX.faces)[:-400], "cut short"),
        ("a.ply", ply(BOX.vertices, BOX.faces, "binary_little_endian")[:-20], "cut short"),
        ("a.ply", ply(BOX.vertices, BOX.faces)[:-20], "cut short"),
        ("a.off", off(BOX.vertices, BOX.faces)[:-20], "cut short"),
        ("a.ply", ply(BOX.vertices, [(0, 1, 9)]), "damaged"),
        ("a.ply", ply(BOX.vertices, []), "only points"),
        ("a.obj", obj(BOX.vertices, BOX.faces).encode("utf-16"), "UTF-16"),
        ("a.glb", "<html>Not found</html>", "not a valid GLB"),
    ],
    ids=lambda value: value if len(value) < 20 else "",
)
def test_a_wrong_file_is_named_with_its_fault(tmp_path, name, content, cause):
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        read_mesh(saved(tmp_path / name, content))
