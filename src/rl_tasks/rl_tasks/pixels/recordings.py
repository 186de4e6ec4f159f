"""Any camera's pictures as episodes, from which only the attention learns."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from rl_core.contracts.data import Action, Array, Episode
from rl_core.contracts.errors import InputError
from rl_core.perception.frame_files import as_rgb, looks_like_depth, read_picture
from rl_core.storage.bags.bag import Bag, list_parts
from rl_core.storage.bags.steps import IMAGE_TYPES
from rl_core.storage.clips import clip_episode
from rl_core.storage.files import BAG_FOLDER
from rl_core.storage.messages.sensors import read_color
from rl_tasks.pixels.config import PixelsConfig
from rl_tasks.pixels.observations import SEEN, scaled
from rl_tasks.pixels.spaces import ACT, Spaces, spaces_of

_CLIP = 60  # pictures of one camera that count as an episode
_SUFFIXES = (".png", ".jpg", ".jpeg")
_DEPTH_TOPIC = re.compile(r"/(depth|aligned_depth_to_\w+)(/|$)")  # which may be colourised
_DEPTH_FORMAT = re.compile(r"depth|^(16UC1|32FC1|mono16)", re.IGNORECASE)
_log = logging.getLogger(__name__)


def _files(folder: Path) -> Iterator[tuple[str, Array]]:
    files = [each for each in folder.rglob("*") if each.suffix.lower() in _SUFFIXES]
    files.sort(key=lambda each: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(each)))
    for file in files:
        if not any(part.startswith(".") for part in file.relative_to(folder).parts):
            picture = read_picture(file, "picture")
            if not looks_like_depth(picture):
                yield str(file.parent), as_rgb(picture, file)


def _pictures(path: Path) -> Iterator[tuple[str, Array]]:
    """Yield each picture, (H, W, 3) RGB, with the name of its folder or topic."""
    if path.is_dir() and not (list_parts(path) or (path / BAG_FOLDER).is_dir()):
        yield from _files(path)
        return
    skipped: Counter[str] = Counter()  # by the reason
    for record in Bag(path).records():
        if record.channel.type in IMAGE_TYPES and not _DEPTH_TOPIC.search(record.channel.topic):
            try:
                image = record.decode()
                if not _DEPTH_FORMAT.search(
                    image.format if hasattr(image, "format") else image.encoding
                ):
                    yield record.channel.topic, read_color(image)
            except InputError as error:
                skipped[str(error)] += 1
    for reason, count in skipped.most_common(3):
        _log.warning("Skipped %d pictures of %s: %s", count, path, reason)


def read_recording(config: PixelsConfig, path: Path) -> Iterator[Episode]:
    """Yield clips of a folder of pictures, in the order of their numbers, or of a bag's cameras."""
    spaces = spaces_of(config)
    clips = defaultdict(list)
    count = 0
    if config.attention.form == "none" or config.attention.frozen == "all":
        raise InputError(
            "Only attention learns from pictures. Set attention.form, and unfreeze it."
        )
    if spaces.vector or spaces.observation.shape[0] not in (1, 3):
        raise InputError(
            f"{config.env} shows more than one grey or colour picture, so a camera's pictures "
            "cannot stand in for its own. Choose another env."
        )
    for source, picture in _pictures(path):
        if spaces.observation.shape[0] == 1:
            picture = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
        clips[source].append(scaled(picture, config.network.side))
        if len(clips[source]) == _CLIP:
            count += 1
            yield _episode(spaces, clips.pop(source))
    rest = [clip for clip in clips.values() if len(clip) > 2]
    if not (count or rest):
        raise InputError(
            f"{path} has no camera with three colour pictures or more. "
            "Give a bag, or a folder of 8-bit PNG or JPEG files."
        )
    yield from (_episode(spaces, clip) for clip in rest)


def _episode(spaces: Spaces, clip: list[Array]) -> Episode:
    idle = Action(ACT, {ACT: np.zeros(spaces.action.shape, spaces.action.dtype)})
    truth = {"reward": np.zeros((), np.float32), "life_lost": np.array(False)}
    return clip_episode([{SEEN: picture} for picture in clip], "default", idle, truth)
