"""Kills, full disks and slow learners lose nothing that was reported as saved."""

import re
import shutil
import signal
import subprocess
import time
from dataclasses import replace

import numpy as np
import pytest
from bag_forms import facts, read, records_of
from ros_harness import figures, node_command, toy_episode, wait_until
from rosbags.highlevel import AnyReader
from setups import fresh_setup
from std_msgs.msg import Header
from std_srvs.srv import Trigger

from rl_core.storage.bags.writer import BagWriter
from rl_core.storage.checkpoints import find_checkpoint, list_checkpoints, read_checkpoint
from rl_core.storage.replay import read_replay
from rl_nodes.messages import envelopes, topics

pytestmark = [pytest.mark.process, pytest.mark.usefixtures("domain")]

KILLS = 6


class Feed:
    """Publishes toy episodes, as a runner would."""

    def __init__(self, probe):
        topic = topics.TRANSITIONS
        self.probe = probe
        self.sent = []
        self.publisher = probe.node.create_publisher(topic.message_type, topic.name, topic.offered)
        self.reports = probe.collect(topics.DIAGNOSTICS)
        self._episode = toy_episode(0)

    def send(self, episodes=1):
        for _ in range(episodes):
            key = replace(self._episode[0].episode, index=len(self.sent))
            self.sent.append([replace(step, episode=key) for step in self._episode])
            for step in self.sent[-1]:
                self.publisher.publish(envelopes.write_transition(Header(), "toy", step))

    def figure(self, name):
        return int(figures(self.reports).get(name, 0))

    def kill_amid_work(self, node, name, rng):
        """Return the last value that the node reported for the figure `name`."""
        self.probe.spin_until(lambda: self.figure(name) or self.send(self.matched()))
        for _ in range(rng.integers(1, 8)):
            self.send()
            time.sleep(rng.uniform(0, 0.01))
        node.kill_all()
        for _ in range(20):
            self.probe.executor.spin_once(0.005)
        reported = self.figure(name)
        self.reports.clear()
        return reported

    def matched(self):
        return int(bool(self.reports) and len(self.sent) < 40)


def spec():
    return fresh_setup("toy").task.spec


@pytest.mark.ci
def test_the_writers_survive_kills(start):
    output = start("rl", "bench", "kills", "--episodes", "12", "--json").succeed().stdout
    assert len(re.findall(r'"kills": 12, "saved": [1-9]\d*, "lost": 0, "wrong": 0', output)) == 3


def test_a_killed_recorder_goes_on_with_its_bag(start, probe, tmp_path):
    command = node_command("recorder", task="toy", policy="random", out="bag")
    feed = Feed(probe)
    rng = np.random.default_rng(0)
    present = 0
    for _ in range(KILLS):
        saved = feed.kill_amid_work(start(*command), "saved_transitions", rng)
        records = records_of(tmp_path / "bag")
        assert len(records) >= present + saved
        present = len(records)
    recorder = start(*command)
    probe.spin_until(lambda: feed.figure("saved_transitions") == 3 * len(feed.sent))
    recorder.process.terminate()
    recorder.succeed()
    assert facts(read(tmp_path / "bag")[0]) == facts(feed.sent)
    with AnyReader([tmp_path / "bag"]) as reader:  # it needs every part's index
        assert len(list(reader.messages())) == present + 3 * len(feed.sent)


def test_a_killed_learner_recovers_what_it_missed(start, probe, tmp_path):
    command = node_command("learner", task="toy", shipped_weights=False, out="learner")
    feed = Feed(probe)
    rng = np.random.default_rng(1)
    run = tmp_path / "learner"
    for _ in range(KILLS):
        stored = feed.kill_amid_work(start(*command), "stored", rng)
        assert sum(map(len, read_replay(run, "toy", spec()))) >= stored
        assert all(read_checkpoint(path) for path in list_checkpoints(run))
        feed.send(2)
    start(*command)
    probe.spin_until(lambda: feed.figure("stored") == 3 * len(feed.sent))
    assert facts(read_replay(run, "toy", spec())) == facts(feed.sent)
    assert not figures(feed.reports)["missed"]


def test_a_learner_that_hangs_holds_nobody_up_and_reports_its_gap(start, probe, tmp_path):
    learner = start(*node_command("learner", task="toy", shipped_weights=False, out="learner"))
    feed = Feed(probe)
    feed.send(2)
    probe.spin_until(lambda: feed.figure("stored") == 6)
    learner.process.send_signal(signal.SIGSTOP)
    feed.send(500)
    learner.process.send_signal(signal.SIGCONT)
    spec_ = spec()

    def has_the_last():
        probe.call(Trigger, topics.SAVE_LEARNER, Trigger.Request())
        episodes = list(read_replay(tmp_path / "learner", "toy", spec_))
        return episodes[-1][-1].id == feed.sent[-1][-1].id and episodes

    whole = {each[0].episode.index for each in wait_until(has_the_last) if len(each) == 3}
    missed = read_checkpoint(find_checkpoint(tmp_path / "learner")).card.get("missed", {})
    spans = re.findall(r"(\d+)(?:-(\d+))?", missed.get("test", ""))
    reported = {n for first, last in spans for n in range(int(first), int(last or first) + 1)}
    assert reported == set(range(502)) - whole and set(range(402, 502)) <= whole
    assert bool(reported) == ("Missed transitions of episodes" in learner.stderr)


def test_a_learner_that_comes_too_late_reports_its_gap(start, probe):
    feed = Feed(probe)
    feed.send(topics.KEPT_TRANSITIONS // 3 + 7)
    start(*node_command("learner", task="toy", shipped_weights=False, out="learner"))
    probe.spin_until(lambda: feed.figure("stored") == topics.KEPT_TRANSITIONS)
    assert figures(feed.reports)["missed"] == "episodes 0-6 of run test"


def test_killed_training_from_a_bag_ends_with_the_same_weights(start, toy_recording, tmp_path):
    small = ["--set", "train.episodes_per_iteration=1", "train.checkpoint_every=1"]
    command = ["rl", "train", "toy", "--bag", toy_recording, *small, "--out"]
    start(*command, "whole").succeed()
    rng = np.random.default_rng(2)
    run = tmp_path / "run"
    for cue in ["Reading", "Reading", "Reading|ing in", *["checkpoint|Finished"] * (KILLS - 1)]:
        killed = start(*command, "run", *["--resume"] * run.exists())
        wait_until(
            lambda killed=killed, cue=cue: re.search(f"{cue}|Resuming|rl:", killed.stderr),
            lambda: time.sleep(0.001),
        )
        time.sleep(rng.uniform(0, 0.03))
        killed.kill_all()
        assert "rl:" not in killed.stderr
        reported = re.findall(r"checkpoint (\d+)", killed.stderr)
        saved = [read_checkpoint(path).card["iteration"] for path in list_checkpoints(run)]
        assert not reported or int(reported[-1]) <= saved[-1]
    start(*command, "run", "--resume").succeed()
    first, second = (read_checkpoint(find_checkpoint(tmp_path / name)) for name in ("whole", "run"))
    assert first.weights.tensors["matrix"].tobytes() == second.weights.tensors["matrix"].tobytes()
    assert not list(run.rglob("*.partial"))


@pytest.fixture
def on_small_disk(start, tmp_path):
    """Run a command with a real, small file system at `disk`, and keep what it left there."""
    if subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode:
        pytest.skip("This machine allows no mount namespace to make a small disk in.")
    script = (
        'mkdir -p disk kept && mount -t tmpfs -o "size=$0" none disk || exit 99; '
        '"$@"; status=$?; cp -r disk/. kept; exit $status'
    )

    def run(size, *command):
        shutil.rmtree(tmp_path / "disk", ignore_errors=True)
        done = start("unshare", "-rm", "bash", "-c", script, size, *command)
        assert done.wait() == 1, done.stderr
        assert "No space left on device" in done.stderr and "Traceback" not in done.stderr
        (tmp_path / "kept").replace(tmp_path / "disk")
        return done

    return run


@pytest.mark.parametrize("size", ["40k", "100k", "124k"])
@pytest.mark.parametrize("source", ["bag", "simulator"])
def test_training_resumes_after_a_full_disk(
    source, size, on_small_disk, start, toy_recording, tmp_path
):
    command = ["rl", "train", "toy", "--set", "train.episodes_per_iteration=1"]
    command += ["train.checkpoint_every=1", "train.keep_checkpoints=99", "train.report_episodes=0"]
    command += ["--bag", toy_recording] if source == "bag" else ["--steps", "60", "--workers", "1"]
    on_small_disk(size, *command, "--out", "disk/run")
    resume = ["--resume"] * (tmp_path / "disk" / "run").exists()
    start(*command, "--out", "disk/run", *resume).succeed()
    start(*command, "--out", "whole").succeed()
    first, second = (read_checkpoint(find_checkpoint(tmp_path / n)) for n in ("whole", "disk/run"))
    assert first.weights.tensors["matrix"].tobytes() == second.weights.tensors["matrix"].tobytes()


@pytest.mark.parametrize("learn", ["false", "true"])
def test_a_full_disk_ends_a_graph_with_a_readable_bag(learn, on_small_disk, start, tmp_path):
    words = ["record:=true", "pictures:=false", "episodes:=9999", "out:=disk/run"]
    words += ["learn:=true", "shipped_weights:=false"] if learn == "true" else ["policy:=random"]
    assert not on_small_disk("400k", "rl", "launch", "toy_sim", *words).living()
    run = tmp_path / "disk" / "run"
    episodes, counts = read(run)
    assert counts.transitions > 10 and not counts.dropped
    learned = facts(read_replay(run, "toy", spec()))
    # The recorder may fill the disk before the learner has stored anything.
    assert learned[:9] == facts(episodes)[: len(learned[:9])]
    assert (run / "learner").is_dir() == (learn == "true")
    with BagWriter(run / "bag"):
        pass
    with AnyReader([run / "bag"]) as reader:
        assert reader.topics["/transitions"].msgcount == counts.transitions
