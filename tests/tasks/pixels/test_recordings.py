"""Folders of pictures, as people save them."""

import cv2
import numpy as np
import pytest
from bag_forms import write_mcap
from camera_forms import color_message, record

from rl_core.contracts.errors import InputError
from rl_tasks.pixels.config import PixelsConfig
from rl_tasks.pixels.observations import SEEN
from rl_tasks.pixels.recordings import read_recording

CONFIG = PixelsConfig(attention={"form": "mask"})


def test_depth_and_hidden_copies_are_left_out(tmp_path):
    (tmp_path / ".thumbnails").mkdir()
    for number in (8, 9, 10, 11):
        color = np.full((20, 30, 3), number, np.uint8)
        cv2.imwrite(str(tmp_path / f"{number}.color.png"), color)
        cv2.imwrite(str(tmp_path / ".thumbnails" / f"{number}.png"), color)
        cv2.imwrite(str(tmp_path / f"{number}.depth.png"), np.full((20, 30), 900, np.uint16))
    (clip,) = read_recording(CONFIG, tmp_path)
    assert [step.next_observation[SEEN].max() for step in clip] == [9, 10, 11]


def test_a_damaged_picture_of_a_bag_is_skipped_and_counted(tmp_path, caplog):
    pictures = [color_message(np.full((20, 30, 3), 99, np.uint8), "yuyv") for _ in range(5)]
    pictures[2].height += 1
    records = [record("/image_raw", second, each) for second, each in enumerate(pictures)]
    (clip,) = read_recording(CONFIG, write_mcap(tmp_path / "a.mcap", records))
    assert len(clip) == 3 and "Skipped 1 pictures" in caplog.text


def test_a_folder_without_pictures_is_told_what_it_needs(tmp_path):
    with pytest.raises(InputError, match="PNG or JPEG"):
        list(read_recording(CONFIG, tmp_path))
