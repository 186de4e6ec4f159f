"""Goals on objects as other people make them."""

from pathlib import Path

import pytest
from articulated_play import setup_for

from rl_core.contracts.data import EpisodeKey, Stream
from rl_core.contracts.errors import InputError
from rl_core.contracts.protocols import SceneFiles

BODY = '<link name="body"><visual><geometry><box size=".3 .3 .3"/></geometry></visual></link>'


def part(name, parent, shape, kind, place, axis, limit):
    visual = f"<visual><geometry>{shape}</geometry></visual>" if shape else ""
    return (
        f'<link name="{name}">{visual}</link><joint name="{name}" type="{kind}">'
        f'<parent link="{parent}"/><child link="{name}"/><origin xyz="{place}"/>'
        f'<axis xyz="{axis}"/><limit lower="0" upper="{limit}" effort="1" velocity="1"/></joint>'
    )


DRAWER = part("drawer", "body", '<box size=".3 .2 .1"/>', "prismatic", "-.01 0 0", "-1 0 0", 0.2)
KNOB = part("knob", "body", '<sphere radius=".01"/>', "revolute", "-.16 0 0", "1 0 0", 1)


def world_of(folder: Path, **objects):
    for name, parts in objects.items():
        (folder / name).mkdir()
        (folder / name / "model.urdf").write_text(f'<robot name="{name}">{BODY}{parts}</robot>')
    return setup_for().task.make_world(SceneFiles(folder))


def key(index):
    return EpisodeKey(Stream.TEST, "unseen_instances", 0, index)


def test_an_object_with_no_goal_is_passed_over_though_chance_draws_it_every_time(tmp_path):
    truth = world_of(tmp_path, drawer=DRAWER, knob=KNOB).reset(key(41)).truth
    assert truth["joints_unseen"] == truth["scenes_redrawn"] >= 48


def test_a_folder_in_which_no_move_shows_is_refused(tmp_path):
    with pytest.raises(InputError, match="No goal can be set"):
        world_of(tmp_path, knob=KNOB).reset(key(0))


def test_a_lid_is_lifted_by_way_of_a_link_with_no_shape(tmp_path):
    lift = part("helper", "body", "", "prismatic", "0 0 .17", "0 0 1", 0.12)
    lid = part("lid", "helper", '<box size=".3 .3 .03"/>', "revolute", "0 0 0", "0 0 1", 0.7)
    truth = world_of(tmp_path, box=lift + lid).reset(key(0)).truth
    assert truth["joints"] >= 2 and not truth["joints_unholdable"]
