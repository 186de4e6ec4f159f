"""A new user's wait: from a clean clone with empty caches to the first unfolded cloth.

The last commit goes first and the release second, so any cache beyond our reach helps the release.
"""

import os
import re
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from rl_core.contracts.errors import InputError, RobotLearningError

EPISODES = 1
_COMMITS = {"head": "HEAD", "release": "77ca4ff"}
_CHECKOUT = Path(__file__).resolve().parents[3]
_UNFOLDED = re.compile(r"episode 1/\d+ +ended")
# What ./rl or a sourced ROS has put there, and what would lead to a cache that is not empty.
_NOT_A_NEW_USERS = re.compile(
    r"(AMENT|CMAKE|COLCON)_PREFIX_PATH|LD_LIBRARY_PATH|PYTHONPATH|PYTHONPYCACHEPREFIX|ROS_DISTRO"
    r"|VIRTUAL_ENV|MPLCONFIGDIR|\w+_CACHE_DIR|\w+_NUM_THREADS|\w+_THREADS_NUM"
)


def new_users_environment(caches: Path) -> dict[str, str]:
    """Return this environment without the project's, and with its caches under `caches`."""
    kept = {key: value for key, value in os.environ.items() if not _NOT_A_NEW_USERS.fullmatch(key)}
    folders = [
        folder
        for folder in map(Path, os.get_exec_path())
        if not (folder.is_relative_to(_CHECKOUT) or (folder.parent / "pyvenv.cfg").exists())
    ]
    return kept | {
        "PATH": os.pathsep.join(map(str, folders)),
        "XDG_CACHE_HOME": str(caches),
        "PIP_CACHE_DIR": str(caches / "pip"),
    }


def _git(*words: str | Path) -> str:
    done = subprocess.run(["git", *words], capture_output=True, text=True)
    if done.returncode:
        raise InputError(f"This needs a clone with its whole history. {done.stderr.strip()}")
    return done.stdout.strip()


def _gigabytes(folder: Path) -> float:
    """`du` counts a file with several hard links once."""
    usage = subprocess.run(["du", "-sk", folder], capture_output=True, text=True, check=True)
    return int(usage.stdout.split()[0]) * 1024 / 1e9


def seconds_to_unfold(clone: Path, caches: Path) -> float:
    """Run the README's first command in `clone`, and stop it after its first episode."""
    began = time.monotonic()
    with subprocess.Popen(
        [clone / "rl", "launch", "cloth_sim"],
        cwd=clone,
        env=new_users_environment(caches),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        start_new_session=True,
    ) as launch:
        try:
            for line in launch.stdout or ():
                seconds = time.monotonic() - began
                print(f"{seconds:4.0f} s  {line}", end="", file=sys.stderr)
                if _UNFOLDED.search(line):
                    return seconds
        finally:
            with suppress(ProcessLookupError):
                os.killpg(launch.pid, signal.SIGTERM)
            launch.communicate()
    raise RobotLearningError("No cloth was unfolded; the reason is above.")


def _start(commit: str) -> dict[str, Any]:
    with TemporaryDirectory() as name:
        folder = Path(name)
        clone = folder / "clone"
        _git("clone", "--quiet", "--no-checkout", _CHECKOUT, clone)
        _git("-C", clone, "checkout", "--quiet", commit)
        seconds = seconds_to_unfold(clone, folder / "caches")
        (torch,) = clone.glob(".venv/lib/*/site-packages/torch-*.dist-info")
        return {
            "seconds": seconds,
            "clone_gb": _gigabytes(clone),
            "with_caches_gb": _gigabytes(folder),
            "torch": torch.stem.removeprefix("torch-"),
        }


def measure(episodes: int) -> dict[str, Any]:
    """Start each commit `episodes` times, in turn."""
    commits = {
        side: _git("-C", _CHECKOUT, "rev-parse", "--short", "--verify", f"{name}^{{commit}}")
        for side, name in _COMMITS.items()
    }
    rounds = [{side: _start(commit) for side, commit in commits.items()} for _ in range(episodes)]
    seconds = {side: median(each[side]["seconds"] for each in rounds) for side in commits}
    sides = {
        side: {"commit": commit, **rounds[-1][side], "seconds": seconds[side]}
        for side, commit in commits.items()
    }
    return {"ratios": {"release": seconds["release"] / seconds["head"]}, **sides}
