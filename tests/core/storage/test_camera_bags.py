"""Frames are found in any robot's bag, by a mapping of its topics."""

import pytest
from bag_forms import (
    MAPPING,
    camera_only,
    changed,
    read,
    records_of,
    with_static_camera,
    write_mcap,
)

from rl_core.contracts.errors import InputError
from rl_core.storage.bags.bag import Bag
from rl_core.storage.bags.cameras import FrameFinder, read_mapping


def finder(records, mapping, folder):
    (folder / "map.yaml").write_text(mapping)
    return FrameFinder(
        Bag(write_mcap(folder / "a.mcap", records)), read_mapping(folder / "map.yaml")
    )


def test_colour_and_depth_are_paired_by_their_nearest_stamps(toy_recording, tmp_path):
    records = []
    counts = dict.fromkeys(("color/image_raw", "depth"), 0)

    def stamp(message, nanoseconds):
        message.header.stamp.sec, message.header.stamp.nanosec = divmod(nanoseconds, 10**9)

    for each in with_static_camera(camera_only(records_of(toy_recording))):
        kind = (
            "depth" if "depth" in each.channel.topic else each.channel.topic.removeprefix("/head/")
        )
        if kind in counts:
            counts[kind] += 1
            at = counts[kind] * 10**8 + (3 * 10**7 if kind == "depth" else 0)
            each = changed(each, lambda message, at=at: stamp(message, at))
        records.append(each)
    moments = list(finder(records, MAPPING, tmp_path).moments())
    episodes, _ = read(toy_recording)
    seen = [o for e in episodes for o in (e[0].observation, *(t.next_observation for t in e))]
    assert [m.decode()[0].color.tobytes() for m in moments] == [o["color"].tobytes() for o in seen]
    assert len(list(finder(records, MAPPING.replace("0", "1"), tmp_path).moments())) == 5
    with pytest.raises(InputError, match="Raise `max_skew`"):
        list(finder(records, MAPPING + "max_skew: 0.01", tmp_path).moments())


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("/head/color/image_raw", "/rgb", "no Image on /rgb. Its Image topics: /head/"),
        ("head/color/camera_info", "/head/color/image_raw", "no CameraInfo on"),
        ("every: 0", "world_frame: base_link", "no tf from base_link to overhead_color"),
        ("    info: head/color/camera_info\n", "", "or `intrinsics"),
        ("depth:", "dept:", "unknown key 'cameras.overhead.dept'"),
    ],
)
def test_a_wrong_mapping_names_the_cause(old, new, cause, toy_recording, tmp_path):
    with pytest.raises(InputError) as refusal:
        records = camera_only(records_of(toy_recording))
        list(finder(records, MAPPING.replace(old, new), tmp_path).moments())
    assert cause in str(refusal.value)
