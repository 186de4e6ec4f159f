"""Start states are saved as a set, played again exactly, and refused when they are unsound."""

import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from paths import REPOSITORY, VERSION_1
from setups import shipped_setup

from rl_bringup import cli
from rl_core.contracts.data import EpisodeKey, Stream
from rl_core.contracts.errors import InputError
from rl_core.contracts.protocols import SceneFiles
from rl_core.runs.loop import play_episodes
from rl_core.sim.cloth.crossings import count_crossings
from rl_core.sim.cloth.flat_area import CELL
from rl_core.sim.cloth.material import RIGIDITIES
from rl_core.sim.cloth.mesh import rectangle
from rl_core.sim.rendering.raster import covered_area
from rl_core.storage.start_sets import MAX_STARTS, Origin, read_start_set, write_start_set
from rl_tasks.cloth.config import ClothConfig
from rl_tasks.cloth.primitives import lift_by
from rl_tasks.cloth.rules import GRASP_HEIGHTS
from rl_tasks.cloth.sim.saved_starts import from_arrays, to_arrays
from rl_tasks.cloth.sim.scenes import draw_material, draw_start
from rl_tasks.cloth.splits import SPLITS
from rl_tasks.cloth.task import ClothTask

SAMPLE = VERSION_1 / "starts.h5"
RELEASED = REPOSITORY.parent / "shared" / "released" / "cloth-starts.h5"
ORIGIN = Origin(task="cloth", stream=Stream.TEST, split="normal_rect", seed=7)
CELLS = np.argwhere(np.ones((1, *read_start_set(SAMPLE).starts[0]["mesh.grid"])))
TASK = ClothTask(ClothConfig())


def same(first, second):
    def exact(named):
        return {name: (each.dtype, each.shape, each.tobytes()) for name, each in named.items()}

    return exact(first) == exact(second)


def refusal(path):
    with pytest.raises(InputError) as caught:
        TASK.make_world(SceneFiles(path))
    message = str(caught.value)
    assert str(path) in message and "\n" not in message
    return message


def play_round(scene, key):
    setup = shipped_setup("cloth", policy="random", overrides=["rounds=1"], scene=scene)
    episode = []
    play_episodes(
        [setup.make_environment()],
        setup.make_policy(),
        [key],
        spec=setup.task.spec,
        run="",
        explore=False,
        on_episode=episode.extend,
    )
    return [step.next_observation | step.next_truth for step in episode]


def test_a_saved_set_plays_bit_for_bit_as_the_generated_starts(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", dict(os.environ))  # commands set thread limits
    path = tmp_path / "set.h5"
    options = ["--split=normal_rect", "--seed=7", "--episodes=2", f"--out={path}"]
    assert cli.main(["starts", "cloth", *options]) == 0
    saved, generated = (play_round(scene, ORIGIN.key(1)) for scene in (path, None))
    assert len(saved) == len(generated) > 1 and all(map(same, saved, generated))


@pytest.mark.parametrize("command", ["eval", "table"])
@pytest.mark.parametrize(
    ("words", "cause"), [("--episodes 99", "no more starts"), ("--split dress", "not dress")]
)
def test_a_run_that_a_set_cannot_serve_is_refused_at_once(command, words, cause, tmp_path, capsys):
    policy = "--policy" if command == "eval" else "--policies"
    given = ["--scene", str(SAMPLE), "--out", str(tmp_path / "run"), policy, "random"]
    assert cli.main([command, "cloth", *given, *words.split()]) == 2
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "run").exists()


def test_a_start_is_never_repeated():
    with pytest.raises(InputError, match="Set the episodes to 2"):
        TASK.make_world(SceneFiles(SAMPLE)).reset(ORIGIN.key(2))


def test_a_start_looks_the_same_whatever_the_runs_split_and_seed(tmp_path):
    task = ClothTask(ClothConfig.model_validate({"randomisation": {"unseen_table": True}}))
    write_start_set(tmp_path / "set.h5", ORIGIN, [task.make_starts(SceneFiles())(ORIGIN.key(0))])
    generated, saved = (task.make_world(SceneFiles(f)) for f in (None, tmp_path / "set.h5"))
    truth = generated.reset(ORIGIN.key(0)).truth
    assert same(saved.reset(EpisodeKey(Stream.TEST, "large_rect", 99, 0)).truth, truth)
    assert np.array_equal(saved.capture()[0].color, generated.capture()[0].color)


@pytest.mark.parametrize("split", SPLITS)
def test_every_kind_of_cloth_keeps_every_field(split, monkeypatch):
    monkeypatch.setattr("rl_tasks.cloth.sim.scenes.crumple", lambda *_: None)
    start = draw_start(TASK.config.scene, None, EpisodeKey(Stream.VALIDATION, split, 0, 0))
    again = from_arrays(to_arrays(start))
    assert same(to_arrays(again), to_arrays(start))
    assert (again.mesh.grid, again.material) == (start.mesh.grid, start.material)


def test_format_1_gives_the_heaps_that_it_gave_when_it_was_written():
    starts = [from_arrays(each) for each in read_start_set(SAMPLE).starts]
    coverage = [covered_area(s.vertices, s.mesh.triangles, CELL) / s.mesh.flat_area for s in starts]
    assert coverage == pytest.approx([0.458, 0.455], abs=0.002)
    bend = read_start_set(SAMPLE).starts[0]["material.bend"]
    spacing = starts[0].mesh.rest[1, 0] - starts[0].mesh.rest[0, 0]
    assert starts[0].material.bending_rigidity == pytest.approx(bend * spacing**2, rel=0.15)


@pytest.mark.parametrize(
    "path",
    [SAMPLE, VERSION_1 / "shirt_starts.h5", RELEASED],
    ids=["rectangle", "shirt with strips for seams", "released"],
)
@pytest.mark.learning
@pytest.mark.ci
def test_a_heap_of_thick_layers_sinks_and_can_be_lifted(path):
    if not path.exists():
        pytest.skip(f"{path} is absent.")
    world = TASK.make_world(SceneFiles(path))
    world.reset(ORIGIN.key(0))
    cloth = world.cloth
    vertices = cloth.vertices.astype(float)
    assert vertices[:, 2].mean() < 0.7 * world.start.vertices[:, 2].mean()
    assert count_crossings(vertices, cloth.mesh.triangles) == 0
    ends = vertices[[vertices[:, 0].argmin(), vertices[:, 0].argmax()]]
    ends[:, 2] = ends[:, 2].clip(*GRASP_HEIGHTS)
    assert world.execute(lift_by(ends)).feedback["holding"].all()
    assert cloth.strain().max() < 0.1


@pytest.mark.parametrize("stream", [Stream.TRAIN, Stream.VALIDATION])
def test_test_starts_are_kept_out_of_training_and_tuning(stream):
    with pytest.raises(InputError, match=f"test starts, which are kept out of {stream.value}"):
        TASK.make_world(SceneFiles(SAMPLE)).reset(replace(ORIGIN.key(0), stream=stream))


def _arrays_of(dtype):
    shapes = arrays.array_shapes(min_dims=0, min_side=0, max_side=3)
    return arrays.arrays(dtype, shapes, elements={"allow_nan": False, "allow_infinity": False})


_STARTS = st.fixed_dictionaries({}, optional={t: _arrays_of(t) for t in ("f4", "i8", "bool")})


@given(st.lists(_STARTS, min_size=1, max_size=3))
def test_any_arrays_come_back_bit_for_bit(tmp_path_factory, starts):
    path = tmp_path_factory.mktemp("sets") / "set.h5"
    write_start_set(path, ORIGIN, starts)
    found = read_start_set(path, "cloth")
    assert found.origin == ORIGIN
    assert all(same(*pair) for pair in zip(found.starts, starts, strict=True))


@given(st.integers(0, SAMPLE.stat().st_size - 1), st.integers(0, 7))
def test_a_flipped_bit_is_refused_or_changes_nothing(tmp_path_factory, place, bit):
    content = bytearray(SAMPLE.read_bytes())
    content[place] ^= 1 << bit
    path = tmp_path_factory.mktemp("sets") / "set.h5"
    path.write_bytes(content)
    try:
        found = read_start_set(path, "cloth")
    except InputError:
        return
    intact = read_start_set(SAMPLE)
    assert found.origin == intact.origin and all(map(same, found.starts, intact.starts))


def _header(**changes):
    def edit(file):
        file.attrs["header"] = json.dumps(json.loads(file.attrs["header"]) | changes)

    return edit


def _vertices(make):
    def edit(file):
        old = file.pop("array.vertices")[()]
        make(file, "array.vertices", old)

    return edit


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda file: file.attrs.clear(), "is not a starts file"),
        (_header(format="ros2-robot-learning/replay"), "is not a starts file"),
        (_header(format_version=2), "Upgrade"),
        (_header(task="toy"), "is for the task 'toy'"),
        (_header(seed=-1), "seed"),
        (_vertices(lambda *_: None), "lacks the dataset"),
        (_vertices(lambda f, n, old: f.update({n: old * np.nan})), "NaN"),
        (_vertices(lambda f, n, old: f.update({n: old[:-1]})), "damaged"),
        (_vertices(lambda f, n, old: f.update({n: np.tile(old, 2)})), "longer than"),
        (_vertices(lambda f, n, old: f.update({n: old.astype("S8")})), "of numbers"),
        (_vertices(lambda f, n, _: f.update({n: h5py.ExternalLink(SAMPLE, n)})), "lacks"),
        (_vertices(lambda f, n, _: f.create_dataset(n, (10**12,), "f4", chunks=(9,))), "unpacks"),
    ],
)
def test_a_bad_file_gets_one_message(edit, cause, tmp_path):
    path = Path(shutil.copy(SAMPLE, tmp_path))
    with h5py.File(path, "r+") as file:
        edit(file)
    assert cause in refusal(path)


@pytest.mark.parametrize("length", [0, 100, -100])
def test_a_cut_off_download_gets_one_message(length, tmp_path):
    (tmp_path / "set.h5").write_bytes(SAMPLE.read_bytes()[:length])
    assert "damaged" in refusal(tmp_path / "set.h5")


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("mesh.triangles", lambda old: old + 1, "outside"),
        ("mesh.triangles", lambda old: old - 1, "outside"),
        ("mesh.triangles", lambda old: old.astype("i8") + 2**32, "outside"),
        ("mesh.triangles", lambda old: old / 1, "not int32"),
        ("mesh.triangles", lambda old: old[:5], "in no triangle"),
        ("mesh.triangles", lambda old: np.tile(old, (9, 1)), "in over"),
        ("mesh.lattice", lambda _: CELLS[1:], "shape"),
        ("mesh.lattice", lambda _: CELLS - 1, "outside"),
        ("mesh.lattice", lambda _: CELLS * 9, "nearly empty"),
        ("mesh.lattice", lambda _: CELLS // 2, "share a place"),
        ("mesh.lattice", lambda _: np.roll(CELLS, 1, axis=0), "half a cell"),
        ("mesh.grid", lambda old: old + 2, "does not have"),
        ("mesh.rest", lambda old: old * 0, "edges"),
        ("mesh.rest", lambda old: old / 100, "shorter than"),
        ("material.thickness", lambda _: np.array(0.018), "outside"),
        ("mesh.rest", lambda old: np.zeros((10**5, 3)), "particles"),
        ("mesh.flat_area", lambda old: old * 0, "outside"),
        ("vertices", lambda old: old[1:], "shape"),
        ("vertices", lambda old: old * 1000, "outside"),
        ("material.areal_density", lambda old: -old, "outside"),
        ("material.smell", lambda _: np.array(1.0), "no part of"),
    ],
)
def test_a_start_that_the_solver_could_not_take_is_refused(name, change, cause, tmp_path):
    start = dict(read_start_set(SAMPLE).starts[0])
    start[name] = np.asarray(change(start.get(name)))
    write_start_set(tmp_path / "set.h5", ORIGIN, [start])
    message = refusal(tmp_path / "set.h5")
    assert "start 0" in message and cause in message


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--out mine.h5", "never overwritten"),
        ("--out set.npz", "End its name in .h5"),
        ("--out mine.h5/set.h5", "not a folder"),
        ("--out set.h5 --split large", "large_rect"),
        ("--out set.h5 --scene mine.h5", "a set of starts already"),
        (f"--out set.h5 --episodes {MAX_STARTS + 1}", f"up to {MAX_STARTS}"),
    ],
)
def test_the_command_refuses_at_once_and_loses_nothing(words, cause, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "environ", dict(os.environ))  # commands set thread limits
    Path("mine.h5").write_text("mine")
    assert cli.main(["starts", "cloth", *words.split()]) == 2
    assert cause in capsys.readouterr().err
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"mine.h5": "mine"}


@pytest.mark.parametrize("spans", [{}, {"bending_rigidity": RIGIDITIES}])
def test_every_fabric_that_is_drawn_can_be_read_back(spans):
    scene = ClothConfig(scene=spans).scene
    start = draw_start(scene, rectangle(0.1, 0.1, 0.025), EpisodeKey(Stream.TEST, "varied", 0, 0))
    rng = np.random.default_rng(0)
    for _ in range(100):
        material = draw_material(scene, rng)
        assert from_arrays(to_arrays(replace(start, material=material))).material == material
