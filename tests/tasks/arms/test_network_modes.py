"""Dropout and batch norm in a registered network are active only while it is being fitted."""

import numpy as np
import pytest
import torch
from torch import nn

from rl_core.learning.config import RegressionConfig
from rl_core.learning.regression import RegressionTrainer
from rl_tasks.articulated.config import ArticulatedConfig
from rl_tasks.articulated.policies import SGN_MAG
from rl_tasks.cloth.config import ClothConfig
from rl_tasks.cloth.policies import DEXTAIRITY
from rl_tasks.push_grasp.config import PushGraspConfig
from rl_tasks.push_grasp.policies import PUSH_GRASP


@pytest.mark.parametrize(
    ("kind", "config_type"),
    [(DEXTAIRITY, ClothConfig), (PUSH_GRASP, PushGraspConfig), (SGN_MAG, ArticulatedConfig)],
)
def test_a_policy_acts_in_evaluation_mode(kind, config_type):
    networks = kind.make_policy(config_type(), "cpu")._networks.values()
    assert {layer.training for network in networks for layer in network.modules()} == {False}


def test_a_trainer_fits_in_training_mode_and_judges_in_evaluation_mode():
    network = nn.Sequential(nn.Linear(2, 8), nn.BatchNorm1d(8), nn.Dropout(), nn.Linear(8, 1))
    config = RegressionConfig(reuse=2, batch_size=8, capacity=8)
    trainer = RegressionTrainer("value", network.eval(), config, "cpu")
    rng = np.random.default_rng(0)
    for point in rng.normal(size=(8, 2)).astype(np.float32):
        for buffer in (trainer.samples, trainer.held_out):
            buffer.add({"input": point, "label": point[:1]})
    trainer.update(rng)
    assert trainer.weights()["1.num_batches_tracked"] == 2

    assert trainer.held_out_loss() == trainer.held_out_loss()
    assert trainer.average(torch.ones(1, 2)) == trainer.average(torch.ones(1, 2))
    assert trainer.weights()["1.num_batches_tracked"] == 2
