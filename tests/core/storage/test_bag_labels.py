"""The files that people write about a bag: its labels, and a mapping of its topics."""

import pytest

from rl_core.contracts.data import EpisodeKey, Stream, Transition
from rl_core.contracts.errors import InputError
from rl_core.contracts.specs import ArraySpec
from rl_core.storage.bags.bag import Bag
from rl_core.storage.bags.cameras import read_mapping
from rl_core.storage.bags.labels import Labels

TRUTH = {
    "flat_area": ArraySpec("float32"),
    "error": ArraySpec("float32"),
    "complete": ArraySpec("bool"),
    "lifted": ArraySpec("int32"),
}


def labelled(folder, text, name="labels.yaml", episode=0):
    """Return a transition as the labels leave it."""
    (folder / "bag").mkdir(exist_ok=True)
    (folder / "bag" / "bag_0.mcap").touch()
    (folder / name).write_text(text)
    fields = {name: {} for name in Transition.__dataclass_fields__}
    fields |= {"run": "", "step": 0, "episode": EpisodeKey(Stream.TRAIN, "", 0, episode)}
    return Labels(Bag(folder / "bag"), TRUTH).apply(Transition(**fields))


@pytest.mark.parametrize(
    "name", ["bag/Labels.yaml", "bag/LABELS.YML", "bag/labels.yaml.txt", "bag_label.yaml"]
)
def test_labels_are_found_as_people_name_them(name, tmp_path):
    assert labelled(tmp_path, "exclude: 0", "other.labels.yaml") is not None
    assert labelled(tmp_path, "exclude: 0", name) is None


def test_episodes_need_no_spaces_and_truth_may_be_a_word(tmp_path):
    assert labelled(tmp_path, "exclude: [1,5, 7]", episode=5) is None
    assert not labelled(tmp_path, "relabel: {truth: {complete: no}}").next_truth["complete"]


@pytest.mark.parametrize(
    ("truth", "cause"),
    [
        ("flat_area: 3600", "flat_area is 3600. Give m², from 0.001 to 10"),
        ("flat_area: 0", "flat_area is 0. Give m²"),
        ("flat_area: -0.36", "flat_area is -0.36. Give m²"),
        ("flat_area: 0,36", "0,36 looks like a decimal comma"),
        ("coverage: 50", "coverage is 50. Give a share"),
        ("error: true", "error must be numbers"),
        ("lifted: 1.5", "lifted must be whole numbers"),
        ("complete: 2", "complete must be true or false"),
    ],
)
def test_truth_that_cannot_be_meant_is_refused(truth, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        labelled(tmp_path, f"relabel: [{{truth: {{{truth}}}}}]")


@pytest.mark.parametrize(
    ("intrinsics", "more", "cause"),
    [
        ("[615,5, 320,5]", "", "615,5 looks like a decimal comma"),
        ("[1.93, 1.93, 320, 240]", "", "intrinsics.0 is 1.93. Give pixels"),
        ("[615,615,320,240]", "max_skew: 50", "max_skew is 50. Give seconds, from 0 to 5"),
    ],
)
def test_a_mapping_that_cannot_be_meant_is_refused(intrinsics, more, cause, tmp_path):
    path = tmp_path / "mapping.yaml"
    path.write_text(f"cameras:\n  a:\n    depth: /d\n    intrinsics: {intrinsics}\n{more}")
    with pytest.raises(InputError, match=cause):
        read_mapping(path)
