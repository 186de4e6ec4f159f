"""Trees of users' objects, sorted into categories and splits."""

import json

import pytest
from scene_reading import CONFIG, catalogue, folders, refusal
from urdf_samples import write_cabinet

from rl_core.contracts.data import EpisodeKey, Stream
from rl_core.contracts.errors import InputError
from rl_tasks.articulated.assets import catalogues
from rl_tasks.articulated.config import ArticulatedConfig
from rl_tasks.articulated.sim.scenes import draw_object
from rl_tasks.articulated.splits import SPLITS


def write_tree(root, splits, names):
    for name in names:
        write_cabinet(root / name, category=name.split("/")[0])
    (root / "split-full.json").write_text(json.dumps(splits))


def test_umpnets_splits_hold_objects_out(tmp_path):
    splits = {
        "train": {"Safe": {"test": ["2", "3"], "train": [1, "3", "9"]}, "Box": {"train": ["5"]}},
        "test": {"Box": {"train": [], "test": ["4"]}, "Oven": {"test": ["1"]}},
    }
    names = ["Safe/1", "Safe/2", "Safe/3", "Box/4", "Box/5", "Box/6", "Oven/1"]
    write_tree(tmp_path / "mobility_dataset", splits, names)
    for scene in tmp_path, tmp_path / "mobility_dataset":
        found = catalogue(scene)
        assert folders(found) == dict(
            zip(SPLITS[:3], (["1"], ["2", "3"], ["1", "4", "5"]), strict=True)
        )
        assert list(found.objects["train"]) == ["Safe"]
        unlisted, absent = found.notes
        assert "Box/6" in unlisted
        assert "'9'" in absent


@pytest.mark.parametrize(
    ("splits", "cause"),
    [
        ([], "at the top"),
        ({"train": {"Safe": ["1"]}}, "at train/Safe"),
        ({"train": {"Safe": {"val": ["1"]}}}, "'train' or 'test'"),
        ({"train": {"Safe": {"train": ["2"]}}}, "names none"),
    ],
)
def test_a_bad_split_file_is_refused(tmp_path, splits, cause):
    write_tree(tmp_path, splits, ["Safe/1"])
    assert cause in refusal(tmp_path)


def test_a_flat_tree_has_categories_and_leaves_out_what_is_useless(tmp_path):
    for name, kind, category in (
        ("1", "fixed", "Box"),
        ("2", "revolute", "Box"),
        ("3", "revolute", "Safe"),
    ):
        write_cabinet(tmp_path / name, kind, category=category)
    found = catalogue(tmp_path)
    assert folders(found) == {"unseen_instances": ["2", "3"]}
    assert list(found.objects["unseen_instances"]) == ["Box", "Safe"]
    assert found.notes[0].startswith(f"Left out: {tmp_path / '1'}")
    with pytest.raises(InputError, match=r"no object in train.*split-full\.json"):
        draw_object(ArticulatedConfig(), found.objects, EpisodeKey(Stream.TRAIN, "train", 0, 0))


def test_one_category_of_a_tree_keeps_the_trees_splits(tmp_path):
    write_tree(tmp_path, {"train": {"Safe": {"train": ["1"], "test": ["2"]}}}, ["Safe/1", "Safe/2"])
    assert folders(catalogue(tmp_path / "Safe")) == {"train": ["1"], "unseen_instances": ["2"]}


def test_a_fault_that_is_found_late_is_made_up_for_within_its_split(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(catalogues, "READ_AT_FIRST", 1)
    splits = {
        "train": {"Safe": {"train": ["1", "2"], "test": ["3"]}},
        "test": {"Box": {"test": ["4"]}},
    }
    write_tree(tmp_path, splits, ["Safe/1", "Safe/2", "Safe/3", "Tub/4"])
    for name in "Safe/2", "Tub/4":
        (tmp_path / name / "mobility.urdf").write_text("<robot>")
    found = catalogue(tmp_path).objects
    assert [file.read(CONFIG)[0].name for file in 2 * found["train"]["Safe"]] == ["1"] * 4
    assert caplog.text.count("Left out") == 1
    with pytest.raises(InputError, match="No object of this split"):
        found["unseen_categories"]["Tub"][0].read(CONFIG)
