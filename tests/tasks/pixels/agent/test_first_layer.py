"""The policy's first convolution gives the same, whether or not it skips the background."""

import pytest
import torch

from rl_tasks.pixels.agent.first_layer import dense_first_layer, sparse_first_layer
from rl_tasks.pixels.agent.learned_policy import LearnedPolicy
from rl_tasks.pixels.agent.networks import FRAMES
from rl_tasks.pixels.config import PixelsConfig


def pictures(specks):
    torch.manual_seed(specks)
    frames = torch.randint(0, 256, (1, 6, 84, 84), dtype=torch.uint8).repeat(40, 1, 1, 1)
    for picture in frames:
        picture.view(-1)[torch.randint(picture.numel(), (specks,))] = 255
    return frames


@pytest.mark.parametrize("specks", [0, 1, 20, 2000, 20000])
def test_outputs_and_gradients_are_those_of_the_plain_layer(specks):
    frames = pictures(specks)
    layer = torch.nn.Conv2d(6, 8, 8, 4)
    centred = 4 / 255 * (frames - frames[..., ::4, ::4].float().mean((2, 3), keepdim=True))
    weights = torch.randn(40, 8, 20, 20)
    results = []
    for output in (
        layer(centred).relu(),
        dense_first_layer(layer, frames),
        sparse_first_layer(layer, frames),
    ):
        results.append(
            [output, *torch.autograd.grad((output * weights).mean(), layer.parameters())]
        )
    for result in results[1:]:
        torch.testing.assert_close(result, results[0], atol=2e-5, rtol=1e-4)


def test_the_layers_own_output_stays_as_k_fac_recorded_it():
    layer = torch.nn.Conv2d(6, 8, 8, 4)
    outputs = []
    layer.register_forward_hook(lambda layer, inputs, output: outputs.append(output))
    assert dense_first_layer(layer, pictures(20)).min() == 0 > outputs[0].min()


@pytest.mark.parametrize("form", ["none", "mask"])
def test_bfloat16_only_rounds(form):
    frames = {FRAMES: pictures(20)}
    features = []
    for rule in ("never", "always"):
        config = PixelsConfig(bfloat16=rule, attention={"form": form})
        encoder = LearnedPolicy(config, "cpu").actor_critic.encoder
        features.append(encoder(frames))
        features[-1].sum().backward()
        assert all(each.grad.dtype == torch.float32 for each in encoder.parameters())
    assert features[1].dtype == torch.float32
    assert 0 < (features[1] - features[0]).norm() < 0.05 * features[0].norm()
