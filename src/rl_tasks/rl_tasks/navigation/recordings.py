"""Any robot's RGB-D bag as episodes, from which the encoder learns a new appearance."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from rl_core.contracts.data import Episode
from rl_core.contracts.errors import InputError
from rl_core.control.driving import drive
from rl_core.storage.bags.bag import Bag
from rl_core.storage.bags.cameras import CameraTopics, FrameFinder, TopicMapping
from rl_core.storage.bags.steps import IMAGE_TYPES, INFO_TYPE
from rl_core.storage.clips import clip_episode
from rl_tasks.navigation.config import TRAIN, NavigationConfig
from rl_tasks.navigation.perceiver import (
    CAMERA,
    NavigationPerceiver,
    check_field_of_view,
    level_mount,
)
from rl_tasks.navigation.tracker import NO_EXPERT, STATS

_CLIP = 30  # pictures that count as an episode
_EVERY = 0.2  # seconds
_DEPTH = re.compile("depth", re.IGNORECASE)


def _only_camera(path: Path) -> CameraTopics:
    """Return the topics of a bag with one colour camera, and one depth that is aligned to it."""
    types = {record.channel.name: record.channel.type for record in Bag(path).records()}
    images = [topic for topic in types if types[topic] in IMAGE_TYPES]
    colors = [topic for topic in images if not _DEPTH.search(topic)]
    depths = [topic for topic in images if _DEPTH.search(topic)]
    depths = [topic for topic in depths if "aligned" in topic] or depths
    infos = [topic for topic in types if types[topic] == INFO_TYPE]
    of_color = [topic for topic in infos if not _DEPTH.search(topic)]
    of_depth = [topic for topic in infos if topic not in of_color and "aligned" not in topic]
    if not len(colors) == len(depths) == len(of_color) == 1:
        raise InputError(
            f"{path} has no single camera with colour, depth and calibration, among: "
            f"{', '.join(images + infos) or 'no picture topics'}. "
            "Name them with --set 'bag_camera={color: TOPIC, depth: TOPIC, info: TOPIC}'."
        )
    own = of_depth[0] if of_depth and "aligned" not in depths[0] else None
    return CameraTopics(depth=depths[0], color=colors[0], info=of_color[0], depth_info=own)


def read_recording(config: NavigationConfig, path: Path) -> Iterator[Episode]:
    """Yield clips. Unless `bag_camera` gives its pose on the base, the camera is taken as level."""
    bag = Bag(path)
    perceiver = NavigationPerceiver(config)
    camera = config.bag_camera or _only_camera(path)
    if camera.color is None:
        raise InputError("The encoder learns from colour pictures. Give bag_camera.color.")
    pose = camera.world_from_camera or level_mount(config.view)
    cameras = {CAMERA: camera.model_copy(update={"world_from_camera": pose})}
    moments = FrameFinder(bag, TopicMapping(cameras=cameras, every=_EVERY)).moments()
    truth = {"tally": np.zeros(len(STATS)), "expert": np.array(NO_EXPERT)}
    while some := list(islice(moments, _CLIP)):
        frames = [moment.decode()[0] for moment in some]
        check_field_of_view(frames[0], config.view)
        if len(frames) > 1:
            clip = [perceiver.observe([frame], {}) for frame in frames]
            yield clip_episode(clip, TRAIN, drive(0, 0), truth)
