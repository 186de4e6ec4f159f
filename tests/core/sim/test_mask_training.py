"""The painted scenes, and the command that trains the cloth's mask on them."""

import numpy as np
import pytest

from rl_core.perception.cloth.network import cloth_chances
from rl_core.perception.cloth.planes import HEIGHT, PLANES, SEEN, STRIDE
from rl_core.sim.mask_training.__main__ import main, paint_examples


def test_examples_repeat_and_their_truth_lies_where_the_heights_are():
    examples = paint_examples(24, seed=5)
    np.testing.assert_equal(examples[:3], paint_examples(3, seed=5))
    rises = []
    for example in examples:
        assert np.isfinite(example).all()
        assert example.shape[1] % STRIDE == example.shape[2] % STRIDE == 0
        assert (example[PLANES] <= example[SEEN]).all()
        cloth = example[PLANES] == 1
        rest = (example[PLANES] == 0) & (example[SEEN] == 1)
        if cloth.any():
            rises.append(np.median(example[HEIGHT][cloth]) - np.median(example[HEIGHT][rest]))
    assert len(rises) >= 18
    assert np.mean(np.array(rises) > 0) > 0.8


def test_the_command_overwrites_nothing(tmp_path, capsys):
    weights = tmp_path / "mine.safetensors"
    weights.write_text("mine")
    with pytest.raises(SystemExit, match="2"):
        main(["--out", str(weights)])
    assert "must be a new file" in capsys.readouterr().err
    assert weights.read_text() == "mine"


@pytest.mark.learning
def test_a_short_run_learns_to_find_cloth_in_other_scenes(tmp_path):
    weights = tmp_path / "mask.safetensors"
    main(["--out", str(weights), "--scenes", "200", "--steps", "200"])
    both = 0
    either = 0
    for example in paint_examples(30, seed=1):
        found = cloth_chances(example[:PLANES].astype(np.float32), weights) * example[SEEN] > 0.5
        both += (found & (example[PLANES] > 0.5)).sum()
        either += (found | (example[PLANES] > 0.5)).sum()
    assert both / either > 0.4  # marking everything gives about 0.2
