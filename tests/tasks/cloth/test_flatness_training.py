"""The generated cloths have true labels, and the network learns from them."""

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from rl_tasks.cloth.agent.flatness_network import Findings, FlatnessNetwork
from rl_tasks.cloth.agent.flatness_window import Window
from rl_tasks.cloth.flatness_training.__main__ import main, train
from rl_tasks.cloth.flatness_training.check import describe
from rl_tasks.cloth.flatness_training.creases import billowed, cushioned, fold, pleat, tuck
from rl_tasks.cloth.flatness_training.examples import Simulated, draw_examples
from rl_tasks.cloth.flatness_training.flats import draw_flat
from rl_tasks.cloth.flatness_training.lays import Lay, simulate_small_lays

RNG = np.random.default_rng
COVER = np.pad(np.ones((72, 72), np.float32), 28)
SHEET = Lay(COVER, 0 * COVER, 0.002 * COVER, pixel=0.005)


def flat_area(lay):
    return (lay.cover + lay.hidden).sum() * lay.pixel**2


@pytest.mark.parametrize("seed", range(4))
def test_creases_neither_make_nor_lose_cloth(seed):
    rng = RNG(seed)
    flat = draw_flat(rng, is_sheet=seed % 2 == 0, is_level=False)
    assert flat.coverage == 1
    for lay in (fold(flat, 0.3, 0.01, rng), pleat(flat, 0.2, 0.01, rng), tuck(flat, 0.1, rng)):
        assert flat_area(billowed(lay, rng)) == pytest.approx(flat_area(flat), rel=0.02)
        assert lay.coverage < 0.97


@pytest.mark.parametrize("seed", range(4))
def test_a_fold_hides_its_flap_and_doubles_the_height(seed):
    lay = fold(SHEET, 0.15, 0, RNG(seed))
    assert lay.coverage == pytest.approx(0.85, abs=0.02)
    assert np.median(lay.height[lay.hidden > 0.99]) == pytest.approx(0.004, rel=0.06)


def test_a_tuck_is_three_layers_thick():
    lay = tuck(SHEET, 0.15, RNG(0))
    assert lay.hidden.max() == pytest.approx(2) and lay.height.max() == pytest.approx(0.006)


def test_a_cushion_of_air_raises_a_cloth_and_hides_none():
    lay = cushioned(SHEET, RNG(0))
    assert lay.coverage == 1 and lay.height.mean() > SHEET.height.mean()
    assert not lay.height[COVER == 0].any()


def test_the_figures_of_a_cloth_do_not_depend_on_how_it_is_turned():
    lay = fold(SHEET, 0.3, 0.01, RNG(0))
    first, second = (
        Window.around(np.rot90(lay.cover, turns) > 0.5).inputs(np.rot90(lay.height, turns), 0.005)
        for turns in (0, 1)
    )
    assert first[1] == pytest.approx(second[1], abs=0.02)


def test_bulk_counts_for_heaps_and_has_no_say_in_whether_a_cloth_is_flat():
    findings = Findings(torch.tensor([1, 0.92, 0.4]), torch.tensor([0.8, 1, 0.6]), torch.empty(0))
    assert findings.coverage.tolist() == pytest.approx([1, 0.92, 0.5])


@pytest.mark.learning
def test_plucking_leaves_tents_that_are_mostly_air():
    lays = [lay for index in (1, 3, 6, 8) for lay in simulate_small_lays(0, index)]
    assert any(lay.height.max() > 0.05 and lay.coverage > 0.5 for lay in lays)


@pytest.mark.learning
def test_a_short_training_beats_the_best_constant_on_new_examples(tmp_path):
    lays = [lay for index in range(3) for lay in simulate_small_lays(0, index)]
    examples = draw_examples(Simulated(lays, lays), 500, RNG(0))
    train(examples[100:], steps=100, seed=0, out=tmp_path / "weights")
    network = FlatnessNetwork()
    network.load_state_dict(load_file(tmp_path / "weights"))
    planes, figures, truths, _ = (
        torch.from_numpy(np.stack(each)).float() for each in zip(*examples[:100], strict=True)
    )
    findings = network(planes, figures)
    constant_error = (truths.median() - truths).abs().mean()
    assert (findings.by_folds - truths).abs().mean() < 0.6 * constant_error
    assert (findings.by_bulk - truths).abs().mean() < 0.85 * constant_error  # it sees far less


def test_training_overwrites_no_file(tmp_path, capsys):
    with pytest.raises(SystemExit):
        main(["--out", str(tmp_path)])
    assert "must be a new file" in capsys.readouterr().err


def test_the_check_counts_by_true_coverage():
    line = describe(np.array([0.97, 0.5, 0.95]), np.array([0.85, 0.5, 0.98]), 0.96)
    assert "error 0.050" in line and "from 0: 1 of 2" in line and "from 0.98: 0 of 1" in line
