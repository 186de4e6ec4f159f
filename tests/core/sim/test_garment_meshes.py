"""Users' meshes become cloths of even edges that keep their shape and openings."""

import numpy as np
import pytest
import trimesh
from hypothesis import example, given, settings
from hypothesis import strategies as st
from transforms3d.euler import euler2mat

from rl_core.contracts.errors import InputError
from rl_core.sim.cloth.garments import load_garment
from rl_core.sim.cloth.mesh import rectangle
from rl_core.sim.cloth.mesh_files import read_surface

SPACING = 0.05
SIZE = 0.7
CORNERS = "v 0 0 0\nv 2 0 0\nv 2 0 1\nv 0 0 1\n"
TOWEL = CORNERS + "f 1 2 3 4\n"
TOWEL_AREA = SIZE * SIZE / 2
COUNTED = 0.015  # the error of an area that is counted in 4 mm squares


def load(folder, content, name="garment.obj"):
    path = folder / name
    if isinstance(content, trimesh.Trimesh):
        content.export(path)
    else:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return load_garment(path, SPACING, SIZE)


def checked(cloth, spacing=SPACING):
    """Return the cloth as a trimesh, having checked all that the solver relies on."""
    mesh = trimesh.Trimesh(cloth.rest, cloth.triangles, process=False)
    assert (cloth.rest.dtype, cloth.triangles.dtype) == (np.float32, np.int32)
    assert mesh.referenced_vertices.all()
    assert mesh.body_count == 1
    assert mesh.is_winding_consistent
    assert mesh.bounds.mean(axis=0) == pytest.approx(0, abs=1e-6)
    assert mesh.extents[:2].max() == pytest.approx(SIZE)
    assert mesh.extents.argmin() == 2
    edges = mesh.edges_unique_length / spacing
    assert 0.5 < edges.min() < edges.max() < 1.5
    assert ((edges > 0.65) & (edges < 1.35)).mean() > 0.97
    return mesh


def sheet(width, length, spacing):
    grid = rectangle(width, length, spacing)
    return trimesh.Trimesh(grid.rest, grid.triangles)


@pytest.mark.parametrize(
    ("name", "openings", "layers", "surface"),
    [("tshirt_0", 4, 2, 0.510), ("shirt_0", 3, 2, 0.482), ("apron_0", 3, 1, 0.27)],
)
def test_outside_garments(shared_data, name, openings, layers, surface):
    cloth = load_garment(shared_data / "garments" / f"{name}.obj", 0.02, SIZE)
    mesh = checked(cloth, 0.02)
    assert mesh.euler_number == 2 - openings
    assert mesh.area == pytest.approx(surface, rel=0.03)
    # Curved panels lie in wrinkles, and one layer shows at an opening.
    assert 0.8 < cloth.flat_area / (mesh.area / layers) < 1.02


@settings(max_examples=12)
@given(
    aspect=st.floats(0.4, 1),
    unit=st.sampled_from([1e-3, 1.0, 1e3]),
    angles=st.tuples(*[st.floats(0, 6)] * 3),
    fineness=st.sampled_from([0.4, 0.11, 0.03]),
)
@example(aspect=1.0, unit=1e-3, angles=(0.0, 0.0, 1.0), fineness=0.4)
def test_a_sheet_in_any_unit_and_pose_keeps_its_outline(
    tmp_path_factory, aspect, unit, angles, fineness
):
    source = sheet(1, aspect, fineness)
    source.vertices = (source.vertices @ euler2mat(*angles) + 3) * unit
    cloth = load(tmp_path_factory.mktemp("sheet"), source, "sheet.ply")
    mesh = checked(cloth)
    assert sorted(mesh.extents) == pytest.approx((0, SIZE * aspect, SIZE), abs=0.002)
    assert cloth.flat_area == pytest.approx(SIZE**2 * aspect, rel=COUNTED)


@pytest.mark.parametrize("kind", ["obj", "ply", "STL", "off", "glb"])
def test_every_format_is_read(tmp_path, kind):
    cloth = load(tmp_path, sheet(2, 1, 0.5), f"towel.{kind}")
    assert cloth.flat_area == pytest.approx(TOWEL_AREA, rel=COUNTED)


SAME = {
    "BOM and CRLF": "\ufeff" + TOWEL.replace("\n", "\r\n"),
    "tabs and indents": TOWEL.replace(" ", "\t").replace("\n", " # note\n  "),
    "Latin-1 comment": b"# cr\xeape\n" + TOWEL.encode(),
    "missing materials": "mtllib absent.mtl\nusemtl a\n" + CORNERS + "vt 0 0\nf 1/1 2/1 3/1 4/1",
    "relative indices": CORNERS + "f -4 -3 -2 -1\n",
    "vertex colours": CORNERS.replace("\n", " 1 0 0\n") + "f 1 2 3 4\n",
    "unused vertex": TOWEL + "v 90 90 nan\n",
    "degenerate and repeated faces": TOWEL + "v 9 0 0\nf 1 1 2\nf 1 2 5\nf 3 2 1\n",
    "open seam": CORNERS + "v 0 0 0.000001\nv 2 0 1\nf 1 2 3\nf 5 4 6\n",
    "objects with relative indices": (
        "v 0 0 0\nv 2 0 0\nv 2 0 1\nf -3 -2 -1\no b\nv 2 0 1\nv 0 0 1\nv 0 0 0\nf -3 -2 -1\n"
    ),
}


@pytest.mark.parametrize("form", SAME)
def test_other_forms_of_an_obj_give_the_same_towel(tmp_path, form):
    cloth = load(tmp_path, SAME[form])
    assert checked(cloth).euler_number == 1
    assert cloth.flat_area == pytest.approx(TOWEL_AREA, rel=COUNTED)


def test_loading_repeats_exactly(tmp_path):
    first, second = load(tmp_path, TOWEL), load(tmp_path, TOWEL)
    assert np.array_equal(first.rest, second.rest)
    assert np.array_equal(first.triangles, second.triangles)


def test_an_even_mesh_is_not_remeshed(tmp_path):
    source = sheet(SIZE, 0.4, 0.9 * SPACING)
    assert len(load(tmp_path, source).rest) == len(source.vertices)


def test_a_neck_hole_stays_and_a_pinhole_closes(tmp_path):
    poncho = sheet(SIZE, SIZE, 0.01)
    x, y, _ = poncho.triangles_center.T
    poncho.update_faces((np.hypot(x, y) > 0.1) & (np.hypot(x - 0.2, y - 0.2) > 0.007))
    mesh = checked(load(tmp_path, poncho))
    assert mesh.euler_number == 0
    assert np.linalg.norm(mesh.vertices, axis=1).min() == pytest.approx(0.1, abs=0.01)


def test_a_flattened_tube_has_two_layers_and_keeps_its_folds(tmp_path):
    ring = [(0, 0), (0.5, 0.02), (1, 0), (0.5, -0.02)]
    text = "".join(f"v {x} {y} {z}\n" for x in (0, 2) for y, z in ring)
    text += "".join(f"f {i + 1} {(i + 1) % 4 + 1} {(i + 1) % 4 + 5} {i + 5}\n" for i in range(4))
    cloth = load(tmp_path, text)
    assert checked(cloth).euler_number == 0
    # Each of the two folds stays a little round, which takes up to a centimetre of the width.
    assert TOWEL_AREA - 2 * 0.01 * SIZE < cloth.flat_area < TOWEL_AREA


def panel(left, right, rows, bend=0.0, height=lambda x, y: 0 * x):
    """Return a grid, (rows, 4, 3), over y from 0 to 1. An arc of `bend` radians shifts its x."""
    x, y = np.meshgrid(np.linspace(left, right, 4), np.linspace(0, 1, rows))
    shift = bend * y * (1 - y) / 2
    return np.dstack([x + shift, y, height(x, y)])


def quads(*grids):
    """Return an OBJ in which every quad has its own vertices."""
    text = ""
    for grid in grids:
        corners = np.stack([grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]], axis=2)
        for quad in corners.reshape(-1, 4, 3):
            text += "".join(f"v {x:.4f} {y:.4f} {z:.4f}\n" for x, y, z in quad) + "f -4 -3 -2 -1\n"
    return text


def surface_of(folder, text):
    (folder / "a.obj").write_text(text)
    return read_surface(folder / "a.obj")


def free_length(mesh):
    return mesh.edges_unique_length[np.bincount(mesh.edges_unique_inverse) == 1].sum()


@settings(max_examples=60)
@given(
    rows=st.tuples(st.integers(4, 25), st.integers(4, 25)),
    bend=st.sampled_from([0.0, 0.3, -0.8]),
    wave=st.sampled_from([0.0, 0.1]),
    folded=st.booleans(),
    doubled=st.booleans(),
)
def test_panels_with_unequal_sides_become_one_sheet(
    tmp_path_factory, rows, bend, wave, folded, doubled
):
    def height(x, y):
        return wave * np.sin(3 * y) * np.cos(x) + 0.05 * x

    other = panel(0, 0.4 if folded else -0.4, rows[1], bend, height)
    other[..., 2] += np.linspace(0, 0.02, 4)
    panels = [panel(0, 0.4, rows[0], bend, height), other]
    backs = [each[:, ::-1] for each in panels] if doubled else []
    mesh = surface_of(tmp_path_factory.mktemp("seam"), quads(*panels, *backs))
    assert mesh.euler_number == 1
    assert np.bincount(mesh.edges_unique_inverse).max() == 2
    assert free_length(mesh) == pytest.approx(3.6, rel=0.04)
    assert mesh.area == pytest.approx(0.8, rel=0.04)


@pytest.mark.parametrize("bend", [0.0, 0.8])
def test_hems_that_lie_a_millimetre_apart_stay_open(tmp_path, bend):
    front = panel(0, 0.4, 11, bend)
    back = panel(0, 0.4, 8, bend, lambda x, y: 0.0015 * (x > 0))
    assert free_length(surface_of(tmp_path, quads(front, back))) == pytest.approx(3.6, rel=0.04)


@pytest.mark.parametrize("start", range(8))
def test_a_concave_shirt_with_a_back_side_is_one_sheet(tmp_path, start):
    outline = [(2, 0), (5, 0), (5, 4), (7, 4.2), (7, 6), (0, 6), (0, 4.2), (2, 4)]
    text = "".join(f"v {x} {y} 0\n" for x, y in outline) + "f 1 2 3 4 5 6 7 8\nf "
    text += " ".join(map(str, np.roll(np.arange(8, 0, -1), start)))
    assert surface_of(tmp_path, text).area * 7**2 == pytest.approx(25.6)


def test_a_sewn_and_double_sided_sheet_can_be_simulated(tmp_path):
    panels = [panel(0, 0.25, 11), panel(0, -0.25, 8)]
    cloth = load(tmp_path, quads(*panels, *(each[::-1] for each in panels)))
    assert free_length(checked(cloth)) == pytest.approx(3 * SIZE, rel=0.01)
    assert cloth.flat_area == pytest.approx(TOWEL_AREA, rel=COUNTED)


def test_a_loose_label_is_dropped_with_a_warning(tmp_path, caplog):
    cloth = load(tmp_path, TOWEL + "v 5 0 0\nv 5.1 0 0\nv 5 0.1 0\nf 5 6 7\n")
    assert cloth.flat_area == pytest.approx(TOWEL_AREA, rel=COUNTED)
    assert "2 separate pieces" in caplog.text


WRONG = {
    "is empty": ("a.obj", ""),
    "not a mesh file": ("a.txt", TOWEL),
    "no faces": ("a.obj", CORNERS),
    "or no mesh": ("a.obj", "<html>Not found</html>"),
    "not a valid PLY": ("a.ply", "ply\nnonsense"),
    "a.stl.*(cut short|no faces)": ("a.stl", sheet(2, 1, 0.5).export(file_type="stl")[:-70]),
    "NaN": ("a.obj", TOWEL.replace("2 0 1", "2 nan 1")),
    "line 5: .* no vertex 9": ("a.obj", CORNERS + "f 1 2 9\n"),
    "no vertex 0": ("a.obj", CORNERS + "f 0 1 2\n"),
    "line 2: .*three numbers": ("a.obj", TOWEL.replace("2 0 0", "2 0")),
    "line 3: .*2,5": ("a.obj", TOWEL.replace("2 0 1", "2,5 0 1")),
    "zero area": ("a.obj", "v 0 0 0\nv 1 0 0\nv 2 0 0\nf 1 2 3\n"),
    "2 separate pieces": ("a.obj", TOWEL + "v 5 0 0\nv 7 0 0\nv 5 2 0\nf 5 6 7\n"),
    "wider mesh": ("a.obj", TOWEL.replace(" 1\n", " 0.01\n")),
    "limit is 200,000": ("a.obj", CORNERS + "f 1 2 3 4\n" * 100_001),
    "32 MiB": ("a.stl", bytes(33 << 20)),
}


@pytest.mark.parametrize("cause", WRONG)
def test_a_wrong_file_names_its_fault(tmp_path, cause):
    name, content = WRONG[cause]
    with pytest.raises(InputError, match=cause):
        load(tmp_path, content, name)


def test_wrong_paths_and_sizes_name_their_fault(tmp_path):
    (tmp_path / "towel.obj").write_text(TOWEL)
    for name, spacing, cause in [
        ("absent.obj", SPACING, "does not exist"),
        (".", SPACING, "not a file"),
        ("towel.obj", 0.001, "20,000"),
        ("towel.obj", 0.0, "positive"),
    ]:
        with pytest.raises(InputError, match=cause):
            load_garment(tmp_path / name, spacing, SIZE)
