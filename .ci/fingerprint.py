"""Prints digests of short seeded runs of each task, to show that a change altered no behaviour.

    ./rl exec python .ci/fingerprint.py [TASK ...]

Run it before and after the change, on one machine, and compare the lines. It uses only the `rl`
command and the stored formats, so it also runs against another commit.
"""

import hashlib
import shlex
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import h5py
import numpy as np
from safetensors.numpy import load_file

_SHORT = "train.episodes_per_iteration=2 train.report_episodes=1"
_STAGES = (
    "'stages=[{losses: [visual, motion], frozen: [policy]}, "
    "{losses: [visual, motion, policy], frozen: [], method: cloning}, {share: 2}]'"
)
_FEW = "{environments: 4, rollout_steps: 8}"
_COMMANDS = [
    "eval cloth --episodes 2",
    "eval cloth --episodes 1 --policy flingbot_plus --split shirt --set rounds=2",
    "eval cloth --episodes 1 --policy pick_and_place --set rounds=2",
    f"train cloth --steps 70 --set rounds=3 agent.exploration_rounds=4 {_SHORT}",
    "eval push_grasp --episodes 2 --mode clear",
    "eval push_grasp --episodes 2 --mode retrieve",
    f"train push_grasp --steps 30 --mode mixed --set max_actions=6 {_SHORT} "
    "agent.pretraining_batches=2 agent.exploration_actions=8",
    "eval articulated --episodes 3",
    "eval articulated --episodes 2 --mode explore --policy normal",
    f"train articulated --steps 100 --set agent.position_stage.start=2 {_SHORT} "
    "agent.direction_stage.start=2",
    "eval navigation --episodes 3",
    "eval navigation --episodes 1 --mode explore",
    f"train navigation --steps 512 --set 'ppo={_FEW}' max_steps=20 {_STAGES} {_SHORT}",
    "eval pixels --episodes 3",
    f"train pixels --steps 128 --set 'ppo={_FEW}' attention.form=mask {_SHORT}",
    f"train pixels --steps 128 --policy a2c --set env=Pendulum-v1 'a2c={_FEW}' {_SHORT}",
    f"train pixels --steps 128 --policy acktr --set env=CartPole-v1 'acktr={_FEW}' {_SHORT}",
]


def _digest(parts: list[bytes]) -> str:
    return hashlib.sha256(b"".join(parts)).hexdigest()[:12]


def _describe_training(run: Path) -> str:
    """Only the first shards count, since timing decides how many lie past the checkpoint."""
    first, *_, last = (load_file(path) for path in sorted(run.glob("checkpoints/*")))
    learned = sum(not np.array_equal(first.get(name, ()), last[name]) for name in last)
    tensors = [name.encode() + last[name].tobytes() for name in sorted(last)]
    episodes: list[bytes] = []
    for path in sorted(run.glob("replay/*.h5"))[:4]:
        with h5py.File(path) as shard:
            episodes += [stack[()].tobytes() for stack in shard["stacks"].values()]
    return f"episodes {_digest(episodes)}, checkpoint {_digest(tensors)} ({learned} changed)"


def main(tasks: list[str]) -> None:
    """Run the commands of these tasks, or of all."""
    for command in _COMMANDS:
        words = shlex.split(command)
        if tasks and words[1] not in tasks:
            continue
        with TemporaryDirectory() as folder:
            run = Path(folder, "run")
            words += ["--seed", "3", "--workers", "1", "--out", str(run)]
            done = subprocess.run(
                [sys.executable, "-m", "rl_bringup", *words], capture_output=True, text=True
            )
            if done.returncode:
                sys.exit(f"rl {command} failed:\n{done.stderr}")
            if words[0] == "train":
                found = _describe_training(run)
            else:
                found = f"scores {_digest([(run / 'episodes.csv').read_bytes()])}"
        print(f"{command.partition(' --set')[0]}: {found}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
