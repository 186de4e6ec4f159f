"""What is written, serialised by the real type support and read again is the same, bit for bit."""

import array
from dataclasses import fields, is_dataclass, replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from rl_core.contracts.data import (
    Action,
    CameraFrame,
    Chooser,
    Decision,
    EpisodeKey,
    Pose,
    Query,
    Stream,
    Transition,
    Weights,
)
from rl_core.contracts.errors import InputError
from rl_core.contracts.specs import SpecError
from rl_core.storage import messages
from rl_core.storage.messages import sensors as readers
from rl_core.storage.messages.encodings import image_view
from rl_core.storage.messages.frames import read_frame
from rl_core.storage.seen import EpisodeAssembler
from rl_interfaces.msg import NamedArray
from rl_nodes.messages import envelopes, sensors

names = st.text("abc_/é 布", max_size=6)
shapes = hnp.array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=3)
plain = hnp.arrays(st.sampled_from(sorted(messages.DTYPES)), shapes)
arrays = st.dictionaries(names, plain | plain.map(np.transpose), max_size=2)
actions = st.builds(Action, names, arrays, names)
counts = st.integers(0, 2**32 - 1)
keys = st.builds(EpisodeKey, st.sampled_from(Stream), names, counts, counts)
decisions = st.builds(Decision, actions, st.sampled_from(Chooser), counts, arrays, arrays)
transitions = st.builds(
    Transition,
    *(names, keys, counts, names, arrays, arrays, decisions, actions, arrays, arrays),
    *(st.booleans(), st.booleans()),
)
reals = st.floats(allow_nan=False, allow_infinity=False, min_value=-1e300, max_value=1e300)


def over_the_wire(message):
    return deserialize_message(serialize_message(message), type(message))


def bits(value):
    if is_dataclass(value):
        return [bits(getattr(value, field.name)) for field in fields(value)]
    if isinstance(value, dict):
        return [(name, bits(each)) for name, each in value.items()]
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.tobytes()
    return repr(value)


@given(transitions)
def test_transitions(transition):
    message = over_the_wire(envelopes.write_transition(Header(), "toy", transition))
    assert bits(messages.read_transition(message, "toy")) == bits(transition)


@given(st.builds(Query, arrays, arrays, st.integers(0, 2**63 - 1), st.booleans()))
def test_queries(query):
    assert bits(messages.read_query(over_the_wire(envelopes.write_query(query)))) == bits(query)


@given(st.builds(Weights, counts, arrays))
def test_weights(weights):
    message = over_the_wire(envelopes.write_weights(Header(), "toy", "linear", weights))
    assert bits(messages.read_weights(message, "toy", "linear")) == bits(weights)


@given(st.data(), st.integers(1, 5), st.integers(1, 5))
def test_camera_frames(data, height, width):
    frame = CameraFrame(
        "top",
        data.draw(hnp.arrays("uint8", (height, width, 3))),
        data.draw(hnp.arrays("float32", (height, width))),
        data.draw(hnp.arrays("float64", (3, 3), elements=reals)),
        Pose(data.draw(st.tuples(*[reals] * 3)), data.draw(st.tuples(*[reals] * 4))),
    )
    pose = over_the_wire(sensors.write_transform(Header(), "top", frame.world_from_camera))
    read = read_frame(
        "top",
        over_the_wire(sensors.write_image(Header(), frame.color)),
        over_the_wire(sensors.write_image(Header(), frame.depth)),
        over_the_wire(sensors.write_camera_info(Header(), frame)),
        readers.read_pose(pose.transform),
    )
    assert bits(read) == bits(frame)


def test_big_endian_arrays_keep_their_values():
    (message,) = envelopes.write_arrays({"a": np.array([1, 258], ">u2")})
    assert bytes(message.data) == b"\x01\x00\x02\x01"


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"dtype": "object"}, "'object'"),
        ({"shape": [3]}, "has 8 bytes; float32 \\(3,\\) needs 12"),
        ({"shape": [2**32 - 1] * 4}, "has 8 bytes"),
        ({"data": [0] * 7}, "has 7 bytes"),
    ],
)
def test_contradictory_arrays_are_refused(changes, cause):
    good = {"name": "a", "dtype": "float32", "shape": [2], "data": [0] * 8}
    with pytest.raises(SpecError, match=cause):
        messages.read_arrays([NamedArray(**good | changes)])


def test_other_policies_and_formats_are_refused():
    message = envelopes.write_weights(Header(), "toy", "linear", Weights(1, {}))
    with pytest.raises(SpecError, match=r"for toy\.linear, not cloth\.linear"):
        messages.read_weights(message, "cloth", "linear")
    assert message.format_version == type(message).FORMAT_VERSION
    message.format_version += 1
    with pytest.raises(SpecError, match="format version 2"):
        messages.read_weights(message, "toy", "linear")


def image(encoding, rows, step, big=False, height=2, width=1):
    data = array.array("B", b"".join(bytes(row).ljust(step, b"\xff") for row in rows))
    return Image(
        encoding=encoding, height=height, width=width, step=step, is_bigendian=big, data=data
    )


@pytest.mark.parametrize(
    ("encoding", "rows", "expected"),
    [
        ("rgb8", [[1, 2, 3], [4, 5, 6]], [[1, 2, 3], [4, 5, 6]]),
        ("bgr8", [[1, 2, 3], [4, 5, 6]], [[3, 2, 1], [6, 5, 4]]),
        ("bgra8", [[1, 2, 3, 9], [4, 5, 6, 9]], [[3, 2, 1], [6, 5, 4]]),
        ("mono8", [[1], [4]], [[1, 1, 1], [4, 4, 4]]),
    ],
)
def test_colour_rows_may_be_padded(encoding, rows, expected):
    assert readers.read_color(image(encoding, rows, step=7))[:, 0].tolist() == expected


@pytest.mark.parametrize("big", [False, True])
def test_millimetre_depth_of_either_byte_order_as_a_bag_reader_gives_it(big):
    rows = [value.to_bytes(2, "big" if big else "little") for value in (1500, 250)]
    message = image("16UC1", rows, step=5, big=big)
    bag = SimpleNamespace(**{n: getattr(message, n) for n in Image.get_fields_and_field_types()})
    bag.data = np.frombuffer(bytes(message.data), np.uint8)
    assert np.shares_memory(image_view(bag), bag.data)
    assert readers.read_depth(bag).tolist() == [[1.5], [0.25]]


def test_short_and_unknown_images_are_refused():
    with pytest.raises(InputError, match="too little"):
        readers.read_color(image("rgb8", [[1, 2, 3]], step=3))
    with pytest.raises(InputError, match="Unknown depth encoding 'rgb8'"):
        readers.read_depth(image("rgb8", [[1, 2, 3]] * 2, step=3))


def test_clouds_pack_colour_as_rviz_reads_it():
    cloud = sensors.write_cloud(
        Header(), np.array([[1, 2, 3]], "f4"), np.array([[16, 32, 48]], "u1")
    )
    offsets = {field.name: field.offset for field in cloud.fields}
    assert np.frombuffer(cloud.data, "<f4", 1, offsets["z"]) == 3
    assert np.frombuffer(cloud.data, "<u4", 1, offsets["rgb"]) == 0x102030
    assert len(cloud.data) == cloud.row_step == cloud.point_step == 16


def step(episode, number):
    key = EpisodeKey(Stream.TRAIN, "a", 0, episode)
    action = Action("wait")
    made = Transition(
        "run", key, number, "", {}, {}, Decision(action), action, {}, {}, False, False
    )
    return replace(made, truncated=number == 3)


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 3))))
def test_each_transition_leaves_the_assembler_once_among_its_neighbours(arrivals):
    assembler = EpisodeAssembler()
    episodes = [each for arrival in arrivals for each in assembler.add(step(*arrival))]
    episodes += assembler.flush()
    found = [[(t.episode.index, t.step) for t in episode] for episode in episodes]
    assert sorted(pair for pairs in found for pair in pairs) == sorted(set(arrivals))
    for pairs in found:
        assert pairs == [(pairs[0][0], pairs[0][1] + offset) for offset in range(len(pairs))]


def test_interleaved_and_repeated_episodes_come_out_whole():
    assembler = EpisodeAssembler()
    arrivals = [step(episode, number) for number in range(4) for episode in (0, 1, 0)]
    assert [len(each) for arrival in arrivals for each in assembler.add(arrival)] == [4, 4]
