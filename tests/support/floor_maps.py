"""Occupancy maps, as map_saver writes them."""

import cv2
import numpy as np

YAML = """image: {image}
resolution: {resolution}
origin: {origin}
negate: {negate}
occupied_thresh: 0.65
free_thresh: 0.196
"""


def two_rooms(door=True):
    """6 by 4 m at 5 cm. A wall at x = 3 m has a door from y = 2.8 to 3.8 m."""
    picture = np.full((80, 120), 254, np.uint8)
    picture[[0, -1]] = picture[:, [0, -1]] = picture[24 * door :, 60:62] = 0
    picture[:4, 60:62] = 0
    picture[70:, :10] = 205
    return picture


def write_map(folder, picture, image="map.pgm", more="", **changes):
    cv2.imwrite(str(folder / image), picture)
    values = {"image": image, "resolution": 0.05, "origin": [0, 0, 0], "negate": 0} | changes
    (folder / "map.yaml").write_text(YAML.format(**values) + more, "utf-8")
    return folder / "map.yaml"
