"""Bags as people have them give what the recorder's own does, or a message with the cause."""

import json
import shutil
import sqlite3
from dataclasses import replace

import numpy as np
import pytest
import zstandard
from ament_index_python import get_package_share_path
from bag_forms import (
    changed,
    compressed,
    facts,
    read,
    records_of,
    renamed,
    with_commented_definitions,
    with_static_camera,
    write_mcap,
    write_rosbag2,
)
from mcap.reader import SeekingReader
from mcap.writer import CompressionType
from rosbags.highlevel import AnyReader

from rl_bringup.cli import main
from rl_core.contracts.errors import InputError
from rl_core.storage.bags.bag import Bag
from rl_core.storage.bags.records import Channel, Record
from rl_core.storage.bags.steps import StepFinder
from rl_core.storage.bags.writer import BagWriter
from rl_core.storage.messages.sensors import read_color, read_depth, read_stamp

pytestmark = pytest.mark.usefixtures("domain")


@pytest.fixture(scope="module")
def records(toy_recording):
    return records_of(toy_recording)


@pytest.fixture(scope="module")
def expected(toy_recording):
    """The transitions of the recorder's own bag."""
    return facts(read(toy_recording)[0])


def info(path, capfd):
    assert main(["bag", "info", str(path), "--json"]) == 0
    return json.loads(capfd.readouterr().out)


def split_with_static_first(folder, records):
    records = with_static_camera(records)
    for part, start in enumerate(range(0, len(records), 30)):
        write_mcap(folder / f"bag_{part}.mcap", records[start : start + 30])
    assert part >= 10  # so that bag_10 must not be read before bag_2
    return folder


def without_metadata(folder, records):
    (write_rosbag2(folder, records) / "metadata.yaml").unlink()
    return folder


def with_strangers(folder, records):
    kinds = [("cdr", "@@ no definition"), ("cdr", ""), ("protobuf", "")]
    others = [Channel(f"/odd{n}", "odd_msgs/msg/Odd", *kind) for n, kind in enumerate(kinds)]
    mixed = [each for r in records for each in (r, Record(others[r.time % 3], r.time, b"\xff"))]
    return write_mcap(folder / "a.mcap", mixed)


def with_late_depth(folder, records):
    def delay(message):
        for stamp in [f.depth for f in getattr(message, "frames", [])] or [message.header.stamp]:
            stamp.sec += 1

    late = ("/observation", "/camera/overhead/aligned_depth_to_color/image_raw")
    edited = [changed(r, delay) if r.channel.topic in late else r for r in records]
    return write_mcap(folder / "a.mcap", edited)


def with_frames_behind(folder, records):
    order = sorted(
        range(len(records)), key=lambda n: n + 40 * ("camera" in records[n].channel.topic)
    )
    return write_mcap(folder / "a.mcap", [records[n] for n in order])


def with_slow_perception(folder, records):
    """The camera runs on for a minute before the last observation comes."""
    seen, pose = ([r for r in records if r.channel.topic == t][-1] for t in ("/observation", "/tf"))

    def later(seconds):
        def delay(message):
            message.transforms[0].header.stamp.sec += seconds

        return changed(pose, delay)

    others = [record for record in records if record is not seen]
    return write_mcap(folder / "a.mcap", [*others, *map(later, range(1, 60)), seen])


def with_one_calibration(folder, records):
    first = next(r for r in records if "camera_info" in r.channel.topic)
    kept = [r for r in records if r is first or r.channel != first.channel]
    return write_mcap(folder / "a.mcap", kept)


def packed(folder, records):
    plain = write_mcap(folder / "a.mcap", records)
    (folder / "a.mcap.zstd").write_bytes(zstandard.compress(plain.read_bytes()))
    return folder / "a.mcap.zstd"


def unpacked_by_play(folder, records):
    write_rosbag2(folder, records, "MCAP", "FILE")
    write_mcap(folder / f"{folder.name}.mcap", records)
    return folder


FORMS = {
    "lone mcap": lambda to, rs: write_mcap(to / "a b#?.mcap", rs),
    "unchunked": lambda to, rs: write_mcap(to / "a.mcap", rs, chunks=False),
    "lz4 chunks": lambda to, rs: write_mcap(to / "a.mcap", rs, CompressionType.LZ4),
    "sqlite3": write_rosbag2,
    "lone db3": lambda to, rs: next(write_rosbag2(to, rs).glob("*.db3")),
    "metadata.yaml named": lambda to, rs: write_rosbag2(to, rs) / "metadata.yaml",
    "no metadata": without_metadata,
    "sqlite3, zstd by file": lambda to, rs: write_rosbag2(to, rs, "SQLITE3", "FILE"),
    "sqlite3, zstd by message": lambda to, rs: write_rosbag2(to, rs, "SQLITE3", "MESSAGE"),
    "mcap, zstd by file": lambda to, rs: write_rosbag2(to, rs, "MCAP", "FILE"),
    "mcap, zstd by message": lambda to, rs: write_rosbag2(to, rs, "MCAP", "MESSAGE"),
    "packed": packed,
    "unpacked by play": unpacked_by_play,
    "split": split_with_static_first,
    "namespaced": lambda to, rs: write_mcap(
        to / "a.mcap", [renamed(r, f"/lab/left{r.channel.topic}") for r in rs]
    ),
    "strangers": with_strangers,
    "unequal stamps": with_late_depth,
    "frames behind": with_frames_behind,
    "slow perception": with_slow_perception,
    "one calibration": with_one_calibration,
    "compressed": lambda to, rs: write_mcap(to / "a.mcap", map(compressed, rs)),
    "ros2 bag record": lambda to, rs: write_mcap(
        to / "a.mcap", map(with_commented_definitions, rs)
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_transitions(form, records, expected, tmp_path):
    written = FORMS[form](tmp_path / "bag", records)
    folder = (tmp_path / "bag").rename(tmp_path / "a bag#1?")
    path = folder / written.relative_to(tmp_path / "bag")
    files = {file: file.stat().st_mtime_ns for file in folder.iterdir()}
    folder.chmod(0o555)
    episodes, counts = read(path)
    assert facts(episodes) == expected
    assert (counts.episodes, counts.transitions, counts.with_frames) == (12, 36, 36)
    assert not counts.dropped and not counts.notes
    assert files == {file: file.stat().st_mtime_ns for file in folder.iterdir()}
    folder.chmod(0o755)


def test_another_library_opens_what_the_recorder_wrote(toy_recording):
    with AnyReader([toy_recording / "bag"]) as reader:  # it checks definitions against hashes
        counts = {name: topic.msgcount for name, topic in reader.topics.items()}
        decoded = [reader.deserialize(data, c.msgtype) for c, _, data in reader.messages()]
        hashes = {each.msgtype: each.digest for each in reader.connections}
    assert len(decoded) == sum(counts.values())
    assert (counts["/transitions"], counts["/camera/overhead/color/image_raw"]) == (36, 48)
    built = get_package_share_path("rl_interfaces") / "msg" / "Transition.json"
    ours = json.loads(built.read_text())["type_hashes"][0]
    assert hashes[ours["type_name"]] == ours["hash_string"]


def test_frames_are_the_master_copy(records, tmp_path):
    def repaint(image):
        image.data = np.full_like(image.data, 7)

    color = "/camera/overhead/color/image_raw"
    edited = [changed(r, repaint) if r.channel.topic == color else r for r in records]
    episodes, _ = read(write_mcap(tmp_path / "a.mcap", edited))
    assert all((step.observation["color"] == 7).all() for each in episodes for step in each)


def test_each_frame_gets_the_calibration_that_its_observation_names(records, tmp_path):
    def zoom(info):
        info.k = np.array([read_stamp(info) % 10**9, *info.k[1:]])

    edited = [changed(r, zoom) if "camera_info" in r.channel.topic else r for r in records]
    steps = StepFinder().steps(Bag(write_mcap(tmp_path / "a.mcap", edited)))
    found = {step.after.command_id: step.after.frames[0].color.info.k[0] for step in steps}
    seen = [r.decode() for r in records if r.channel.topic == "/observation"]
    named = {each.command_id: each.frames[0].info.nanosec for each in seen}
    assert len(found) == 36 and found.items() <= named.items()


def test_without_frames_the_recorded_observations_serve(records, expected, tmp_path):
    kept = [record for record in records if record.channel.topic == "/transitions"]
    episodes, counts = read(write_mcap(tmp_path / "a.mcap", kept))
    assert facts(episodes) == expected
    assert counts.with_frames == 0 and "no `run_config`" in counts.notes[0]


def test_two_rigs_in_one_bag_keep_apart(records, tmp_path):
    def other_run(message):
        message.run = "b" * 32

    both = []
    for record in records:
        topic = record.channel.topic
        twin = changed(record, other_run) if topic in ("/transitions", "/run_config") else record
        both += [record, renamed(twin, f"/rig2{topic}")]
    episodes, counts = read(write_mcap(tmp_path / "a.mcap", both))
    assert (counts.with_frames, {len(episode) for episode in episodes}) == (72, {3})


def test_a_bag_given_twice_counts_once(records, expected, toy_recording, tmp_path):
    episodes, counts = read(toy_recording, write_rosbag2(tmp_path / "copy", records), toy_recording)
    assert facts(episodes) == expected
    assert counts.dropped == {"It is a copy of an earlier one.": 72}


@pytest.mark.parametrize("form", ["lone mcap", "unchunked", "lone db3", "packed"])
def test_a_bag_cut_anywhere_gives_a_beginning_of_itself(form, records, tmp_path):
    path = Bag(FORMS[form](tmp_path / "bag", records)).parts[0]
    whole = path.read_bytes()
    counts = []

    for length in [len(whole) - 1, *np.random.default_rng(0).integers(len(whole), size=40)]:
        path.write_bytes(whole[:length])
        bag = Bag(path)
        try:
            found = [record.data for record in bag.records()]
        except InputError as error:
            assert "Nothing in" in str(error)
            continue
        counts.append(len(found))
        assert found == [record.data for record in records[: len(found)]]
        assert bag.faults or len(found) == len(records)
    assert any(0 < count < len(records) for count in counts)


def test_a_damaged_chunk_costs_only_its_own_messages(records, tmp_path):
    path = write_mcap(tmp_path / "a.mcap", records)
    middle = [record for record in records if record.channel.topic == "/transitions"][19].data
    path.write_bytes(path.read_bytes().replace(middle, middle[:-9] + b"overwrite"))
    _, counts = read(path)
    assert 33 <= counts.transitions < 36
    assert "damaged chunks" in counts.notes[0] and "episodes 6" in counts.notes[1]


def test_topics_that_a_damaged_chunk_declared_come_from_the_index(toy_recording, tmp_path):
    content = bytearray((toy_recording / "bag" / "bag_0.mcap").read_bytes())
    with (toy_recording / "bag" / "bag_0.mcap").open("rb") as file:
        summary = SeekingReader(file).get_summary()
    (topic,) = (each.id for each in summary.channels.values() if each.topic == "/transitions")
    first = next(each for each in summary.chunk_indexes if topic in each.message_index_offsets)
    content[first.chunk_start_offset + first.chunk_length // 2] ^= 0xFF
    (tmp_path / "a.mcap").write_bytes(content)
    _, counts = read(tmp_path / "a.mcap")
    assert counts.transitions == 35 and not any("was lost" in note for note in counts.notes)


def test_a_killed_sqlite_writer_s_log_is_read(records, tmp_path):
    (source,) = write_rosbag2(tmp_path / "bag", records).glob("*.db3")
    database = sqlite3.connect(source)
    database.executescript(
        "CREATE TABLE later AS SELECT * FROM messages; DELETE FROM messages;"
        "PRAGMA journal_mode = WAL; INSERT INTO messages SELECT * FROM later;"
    )
    shutil.copytree(tmp_path / "bag", tmp_path / "killed")
    database.close()
    assert read(tmp_path / "killed")[1].transitions == 36


def test_info_says_what_was_dropped_and_why(records, tmp_path, capfd):
    def spoil(message):
        if (message.episode.index, message.step) == (2, 1):
            message.next_truth = []
        message.format_version += message.episode.index == 5

    edited = [changed(r, spoil) if r.channel.topic == "/transitions" else r for r in records]
    found = info(write_mcap(tmp_path / "a.mcap", edited), capfd)
    assert (found["messages"], found["episodes"], found["transitions"]) == (len(records), 11, 32)
    assert found["topics"]["/transitions"] == {
        "type": "rl_interfaces/msg/Transition",
        "messages": 36,
    }
    truth, version = found["dropped"]
    assert "truth for learning" in truth and "format version 2" in version
    assert not found["missing"]


def test_info_drops_what_training_could_not_decode(records, tmp_path, capfd):
    def shorten(image):
        image.data = image.data[:9]

    edited = [changed(r, shorten) if "aligned_depth" in r.channel.topic else r for r in records]
    found = info(write_mcap(tmp_path / "a.mcap", edited), capfd)
    assert not found["transitions"] and "cannot be perceived" in found["missing"][0]


def test_info_says_once_that_transitions_are_missing(records, tmp_path, capfd):
    kept = [record for record in records if record.channel.topic != "/transitions"]
    assert main(["bag", "info", str(write_mcap(tmp_path / "a.mcap", kept))]) == 0
    assert capfd.readouterr().out.count("cannot be trained on") == 1


def test_info_names_a_missing_part_and_a_missing_definition(records, tmp_path, capfd):
    with BagWriter(tmp_path / "bag", part_bytes=4000) as writer:
        for record in records:
            writer.write(record, standing=record.channel.topic == "/run_config")
            writer.sync()
    (tmp_path / "bag" / "bag_0.mcap").unlink()
    found = info(tmp_path / "bag", capfd)
    assert "bag_0.mcap is named in metadata.yaml" in found["notes"][0]
    assert not any("run_config" in note for note in found["notes"])
    bare = [replace(r, channel=replace(r.channel, definition="")) for r in records]
    (reason,) = info(write_mcap(tmp_path / "a.mcap", bare), capfd)["missing"]
    assert "lacks the definition of rl_interfaces/msg/RunConfig" in reason


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("absent", None, "does not exist"),
        ("notes.txt", b"hello", "is not a bag"),
        ("a.mcap", b"", "cut off"),
        ("a.mcap", b"<html>Not found</html>", "not an MCAP file"),
        ("a.db3", b"<html>Not found</html>" * 99, "not a database"),
        ("a.db3.zstd", b"plain", "damaged"),
        ("a.bag", b"#ROSBAG V2.0\n", "rosbag reindex"),
    ],
)
def test_what_is_no_bag_gets_one_message(name, content, cause, tmp_path, capfd):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    assert main(["bag", "info", str(tmp_path / name)]) == 2
    assert cause in capfd.readouterr().err


@pytest.mark.parametrize(
    ("name", "parts", "topics", "messages"),
    [("split-mcap", 5, 8, 6074), ("split-sqlite", 5, 8, 6074), ("empty", 1, 2, 0)],
)
def test_the_bags_that_rosbag2_wrote(name, parts, topics, messages, shared_data, tmp_path, capfd):
    found = info(shared_data / "bags" / name, capfd)
    assert (found["parts"], len(found["topics"]), found["messages"]) == (parts, topics, messages)
    cause = "no rl_interfaces/msg/Transition" if messages else "no messages"
    assert cause in found["missing"][0] and not found["notes"]
    out = tmp_path / "run"
    assert main(["train", "toy", "--bag", str(shared_data / "bags" / name), "--out", str(out)]) == 2
    assert cause in capfd.readouterr().err and not out.exists()


def test_a_real_robot_s_compressed_pictures_equal_its_raw_ones(shared_data):
    images = {r.channel.topic: r.decode() for r in records_of(shared_data / "bags" / "spot-ros1")}
    depth = "/spot/depth/frontleft/image"
    assert 0.1 < np.median(read_depth(images[depth])[read_depth(images[depth]) > 0]) < 10
    for transport in ("compressed", "compressedDepth"):
        assert (read_depth(images[f"{depth}/{transport}"]) == read_depth(images[depth])).all()
    for camera in ("hand_color", "hand_mono", "frontleft"):
        raw = read_color(images[f"/spot/camera/{camera}/image"]).astype(int)
        assert (
            np.abs(read_color(images[f"/spot/camera/{camera}/image/compressed"]) - raw).mean() < 6
        )
