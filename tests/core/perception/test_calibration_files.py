"""Calibration files as people's own scripts write them."""

import json

import numpy as np
import pytest

from rl_core.perception.calibration_files import read_intrinsics

TERMS = (-0.3, 0.1, 0.002, -0.001, 0.05)


@pytest.mark.parametrize(
    "distortion",
    [
        {"dist_coeff": [TERMS]},
        {"distCoeffs": TERMS},
        {"dist": TERMS},
        dict(zip(("k1", "k2", "p1", "p2", "k3"), TERMS, strict=True)),
    ],
)
def test_distortion_is_read_under_its_usual_names(tmp_path, distortion):
    path = tmp_path / "camera.json"
    path.write_text(json.dumps({"fx": 50, "fy": 50, "cx": 32, "cy": 24, **distortion}))
    assert read_intrinsics(path).lens(np.zeros((48, 64)), rectified=False).distortion == TERMS
