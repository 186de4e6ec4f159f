"""Training on two Ray nodes, in network namespaces of the test's own that have no route out."""

import os
import subprocess
from pathlib import Path

import pytest

from rl_core.storage.checkpoints import find_checkpoint, read_checkpoint, weights_digest
from rl_core.storage.replay import list_shards

pytestmark = pytest.mark.process

ALONE = ["unshare", "--map-root-user", "--net", "--mount", "--pid", "--fork", "--kill-child"]
ALONE += ["--mount-proc"]
TOY = "train toy --steps 240 --set world.step_seconds=0.1"
POLE = (
    "train pixels --steps 8192 --set env=CartPole-v1 train.checkpoint_every=1 "
    "train.report_episodes=2 ppo.rollout_steps=32 ppo.epochs=1"
)


@pytest.fixture(scope="module", autouse=True)
def namespaces():
    probe = [*ALONE, "ip", "link", "add", "first", "type", "veth", "peer", "name", "second"]
    if subprocess.run(["env", *probe], capture_output=True).returncode:
        pytest.skip("This needs iproute2, and permission to make network namespaces.")


def on_two_nodes(folder, script):
    command = [*ALONE, "bash", str(Path(__file__).with_name("two_nodes.sh")), script]
    hidden = os.environ | {"HIDDEN": str(folder)}
    done = subprocess.run(
        command, cwd=folder, env=hidden, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def losing_a_node(command, after):
    """Run `command` into the folder `cut`, and switch the second node off once `after` exists."""
    return f"""
        rl {command} --cluster 10.77.0.1:6379 --out cut & run=$!
        until [[ -e cut/{after} ]]; do kill -0 $run; sleep 0.05; done
        kill -9 $SECOND
        wait $run
    """


def digest(run):
    return weights_digest(read_checkpoint(find_checkpoint(run)).weights)


def test_a_lost_nodes_episode_counts_once_and_changes_no_bit(rl_here, tmp_path):
    output = on_two_nodes(tmp_path, losing_a_node(TOY, "checkpoints/000005.safetensors"))
    assert "A worker was lost" in output
    rl_here(*TOY.split(), "world.step_seconds=0", "--workers", 1, "--out", tmp_path / "local")
    assert digest(tmp_path / "cut") == digest(tmp_path / "local")
    card = read_checkpoint(find_checkpoint(tmp_path / "cut")).card
    assert (card["episodes"], card["samples"]) == (80, 240) and len(
        list_shards(tmp_path / "cut")
    ) >= 80


def test_a_lost_nodes_environments_go_on_where_they_stood(tmp_path):
    whole = f"rl {POLE} --cluster 10.77.0.1:6379 --out whole"
    output = on_two_nodes(tmp_path, whole + losing_a_node(POLE, "checkpoints/000001.safetensors"))
    assert "A worker was lost" in output
    assert digest(tmp_path / "cut") == digest(tmp_path / "whole")


def test_an_address_where_nothing_answers_is_told(tmp_path):
    script = "ip link set lo up; rl train toy --cluster 127.0.0.1:6379 --out run"
    done = subprocess.run(
        [*ALONE, "bash", "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 2 and "No Ray cluster answers at 127.0.0.1:6379" in done.stderr
    assert not (tmp_path / "run").exists()
