"""From a bag to training samples: ours against `rosbags` with plain NumPy, and how ours scales."""

import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from rosbags.highlevel import AnyReader

from rl_bringup.benchmarks.perception import numpy_maps
from rl_core.config.layers import yaml_text
from rl_core.contracts.data import Arrays, CameraFrame, Episode
from rl_core.contracts.errors import RobotLearningError
from rl_core.perception import PerceptionConfig
from rl_core.perception.projection import SAMPLES_PER_CELL
from rl_core.runs.resolution import SetupRequest, WeightsSource, resolve
from rl_core.runs.training.bag_reading import BagReader, first_run
from rl_core.storage.bags.bag import Bag
from rl_core.storage.messages import read_arrays, read_transition
from rl_core.storage.messages.frames import read_frame
from rl_core.storage.messages.sensors import read_pose
from rl_tasks.cloth.agent.samples import derive_samples
from rl_tasks.cloth.config import ClothConfig
from rl_tasks.cloth.variants import VARIANTS

EPISODES = 3  # in the small bag
_LARGER = 10
_CAMERA = {"width": 640, "height": 480, "focal_length": 666.0}  # sees what the default one does


def _rl(*arguments: object) -> None:
    command = [sys.executable, "-m", "rl_bringup", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    if done.returncode:
        raise RobotLearningError(f"`rl {arguments[0]}` failed: {done.stderr[-500:]}")


def _record(folder: Path, episodes: int) -> Path:
    config = folder / "camera.yaml"
    out = folder / f"record-{episodes}"
    perception = {"method": "threshold"}  # the work that the baseline does too
    rig = {"cameras": {"overhead": _CAMERA}}
    config.write_text(yaml_text({"rig": rig, "perception": perception}))
    words = ["policy:=random", "explore:=true", "record:=true", "pictures:=false", "gui:=false"]
    _rl("launch", "cloth_sim", *words, f"config:={config}", f"episodes:={episodes}", f"out:={out}")
    return Bag(out).path


def _numpy_observation(frame: CameraFrame, config: PerceptionConfig) -> Arrays:
    """Project, fit the table and threshold. It saves itself the arms, specks and holes."""
    grid = config.grid
    step = SAMPLES_PER_CELL
    top, z, color = numpy_maps(frame, grid)
    rows, columns = np.indices(z.shape)
    plane = np.stack([rows, columns, np.ones_like(z)], axis=-1, dtype=np.float32)
    some = plane[::4, ::4].reshape(-1, 3)
    heights = z[::4, ::4].ravel()
    above = heights - np.median(heights)
    for _ in range(2):
        table = np.abs(above) < 0.01
        terms = np.linalg.lstsq(some[table], heights[table], rcond=None)[0]
        above = heights - some @ terms
    table_color = np.median(color[::4, ::4].reshape(-1, 3)[table], axis=0).astype(np.float32)
    level = plane @ terms
    raised = z - level > max(config.min_height, 3 * above[table].std())
    foreground = color.any(axis=-1) & (
        raised | (np.linalg.norm(color - table_color, axis=-1) > 4 * config.min_color_distance)
    )
    mask = foreground.reshape(grid.size, step, grid.size, step).mean(axis=(1, 3)) > 0.5
    return {
        "color": color[::step, ::step],
        "height": (top - level[::step, ::step]).clip(0).astype(np.float32) * mask,
        "mask": mask,
        "area": np.array(foreground.sum() * (grid.cell / step) ** 2, np.float32),
    }


def _numpy_episodes(bag: Path, config: ClothConfig) -> Iterator[Episode]:
    newest: dict[str, Any] = {}
    seen: dict[str, Arrays] = {}
    episode = []
    with AnyReader([bag]) as reader:
        for connection, _, data in reader.messages():
            name = "/".join(connection.topic.split("/")[-2:])
            if name in ("/joint_states", "/truth"):
                continue
            newest[name] = reader.deserialize(data, connection.msgtype)
            if name == "/observation":
                color = newest["color/image_raw"]
                info = newest["color/camera_info"]
                pose = read_pose(newest["/tf"].transforms[0].transform)
                frame = read_frame(
                    "", color, newest["aligned_depth_to_color/image_raw"], info, pose
                )
                maps = _numpy_observation(frame, config.perception)
                seen[newest[name].command_id] = {**read_arrays(newest[name].arrays), **maps}
            elif name == "/transitions":
                episode.append(newest[name])
            if episode and (episode[-1].truncated and episode[-1].next_command_id in seen):
                yield [
                    replace(
                        read_transition(message, "cloth"),
                        observation=seen.pop(message.command_id),
                        next_observation=seen[message.next_command_id],
                    )
                    for message in episode
                ]
                episode = []


def _sampling(episodes: Callable[[], Iterable[Episode]], config: ClothConfig) -> tuple[int, float]:
    """Return how many samples the episodes give, and the CPU seconds that they take."""
    start = time.process_time()
    variant = VARIANTS[config.policy]
    samples = sum(len(list(derive_samples(each, config, variant))) for each in episodes())
    return samples, time.process_time() - start


def _training(bag: Path) -> dict[str, float]:
    out = bag.with_name("trained")
    _rl("train", "cloth", "--bag", bag, "--out", out)
    summary = json.loads((out / "summary.json").read_text())
    return {"seconds": 60 * summary["minutes"], "peak_memory_gb": summary["peak_memory_gb"]}


def measure(episodes: int) -> dict[str, Any]:
    """Record a bag of `episodes` and one of ten times as many, with a 640×480 camera."""
    with TemporaryDirectory() as folder:
        bags = {"small": _record(Path(folder), episodes)}
        bags["large"] = large = _record(Path(folder), _LARGER * episodes)
        setup = resolve(
            SetupRequest("cloth", weights=WeightsSource.FRESH, recorded=first_run(Bag(large))[1])
        )
        config = setup.config
        assert isinstance(config, ClothConfig)

        def ours(bag: Path) -> tuple[int, float]:
            return _sampling(lambda: BagReader(setup).episodes([Bag(bag)]), config)

        ours(bags["small"])  # loads the kernels
        sizes = {}
        for name, bag in bags.items():
            samples, seconds = ours(bag)
            size = sum(part.stat().st_size for part in Bag(bag).parts)
            sizes[name] = {"megabytes": size / 1e6, "samples": samples, "cpu_seconds": seconds}
        theirs, their_seconds = _sampling(lambda: _numpy_episodes(large, config), config)
        training = {name: _training(bag) for name, bag in bags.items()}
    if theirs != samples:
        raise RobotLearningError(f"NumPy gave {theirs} samples, and ours {samples}.")
    rates = {"ours": samples / seconds, "numpy": theirs / their_seconds}
    return {
        "ratios": {"numpy": rates["ours"] / rates["numpy"]},
        "samples_per_cpu_second": rates,
        "conversion": sizes,
        "rl_train": training,
    }
