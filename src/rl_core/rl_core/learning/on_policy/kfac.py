"""K-FAC: natural-gradient steps with each layer's Fisher matrix as a Kronecker product.

Martens and Grosse, 2015 (arXiv 1503.05671) and, for convolutions, 2016 (arXiv 1602.01407).
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import nn
from torch.nn import functional

from rl_core.contracts.errors import InputError
from rl_core.learning.on_policy.config import AcktrConfig

Layer = nn.Linear | nn.Conv2d
_MOST_PATCHES = 16_384  # from which a convolution's input factor is estimated
_SIDES = ("inputs", "outputs")


def _input_rows(layer: Layer, inputs: torch.Tensor) -> torch.Tensor:
    """Return what each use of the layer's weights saw, with a 1 for its bias."""
    if isinstance(layer, nn.Conv2d):
        places = inputs[0, 0].numel() // (layer.stride[0] * layer.stride[1])
        some = inputs[:: len(inputs) * places // _MOST_PATCHES + 1]
        patches = functional.unfold(some, layer.kernel_size, 1, layer.padding, layer.stride)  # type: ignore[arg-type]
        inputs = patches.mT.flatten(0, 1)
    return inputs if layer.bias is None else functional.pad(inputs, (0, 1), value=1)


def decompose(factor: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Return the eigenvalues and eigenvectors of a second moment, however ill-conditioned."""
    scale = factor.diagonal().max().double().clamp(min=1e-30)
    try:
        values, vectors = torch.linalg.eigh(factor.double() / scale)
    except torch.linalg.LinAlgError:  # type: ignore[attr-defined]
        return factor.diagonal().clone(), torch.eye(len(factor), device=factor.device)
    # Rounding leaves values around 0, of either sign, where the factor has no rank.
    return (values.clamp(min=0) * scale).float(), vectors.float().contiguous()


class Kfac(torch.optim.Optimizer):
    """The K-FAC optimiser. Its state holds the curvature estimates, under each layer's weight."""

    def __init__(self, network: nn.Module, config: AcktrConfig) -> None:
        trained = [each for each in network.parameters() if each.requires_grad]
        self._layers = [
            layer for layer in network.modules() if isinstance(layer, Layer)
            if layer.weight.requires_grad
        ]  # fmt: skip
        if len(trained) != sum(len([*layer.parameters()]) for layer in self._layers):
            raise InputError("ACKTR trains only linear and convolutional layers. Choose PPO.")
        super().__init__([layer.weight for layer in self._layers], {"lr": config.learning_rate})
        self._config = config
        self._calls: dict[Layer, list[tuple[torch.Tensor, torch.Tensor]]] = defaultdict(list)

    @contextmanager
    def recording(self) -> Iterator[None]:
        """Keep the inputs and outputs of the forward pass in this block."""

        def keep(layer: Any, inputs: tuple[torch.Tensor], output: torch.Tensor) -> None:
            if output.requires_grad:
                self._calls[layer].append((inputs[0].detach(), output))

        self._calls.clear()
        with ExitStack() as hooks:
            for layer in self._layers:
                hooks.enter_context(layer.register_forward_hook(keep))
            yield

    def estimate(self, log_likelihoods: torch.Tensor) -> None:
        """Update the factors from the recorded pass's log-likelihoods, (B,), of its own samples."""
        outputs = [output for calls in self._calls.values() for _, output in calls]
        total = log_likelihoods.sum()
        gradients = iter(
            torch.autograd.grad(total, outputs, retain_graph=True, materialize_grads=True)
        )
        for layer, calls in self._calls.items():
            input_rows = _input_rows(layer, torch.cat([inputs for inputs, _ in calls]))
            output_gradients = torch.cat([next(gradients) for _ in calls])
            output_rows = output_gradients.movedim(1, -1).flatten(0, -2)
            factors = (
                input_rows.T @ input_rows / len(input_rows),
                output_rows.T @ output_rows / len(log_likelihoods),
            )
            state = self.state[layer.weight]
            step = state.get("step", torch.zeros(())) + 1
            state["step"] = step
            # The mean of all so far, until that would remember more than the decay does.
            share = max(1 / float(step), 1 - self._config.factor_decay)
            for side, factor in zip(_SIDES, factors, strict=True):
                state[side] = state.get(side, factor).lerp(factor, share)
                if (step - 1) % self._config.decompose_every == 0:
                    state[f"{side}_values"], state[f"{side}_vectors"] = decompose(state[side])
        self._calls.clear()

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Forget the gradients of the biases too."""
        for layer in self._layers:
            layer.zero_grad(set_to_none)

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        """Step along the natural gradient, by no more than the trust region."""
        config = self._config
        rate = self.param_groups[0]["lr"]
        steps = {}
        size = 0.0
        for layer in self._layers:
            parts = [each.grad for each in layer.parameters() if each.grad is not None]
            state = self.state.get(layer.weight)
            if state and parts:
                gradient = torch.cat([each.reshape(len(each), -1) for each in parts], 1)
                left = state["outputs_vectors"]
                right = state["inputs_vectors"]
                curvature = torch.outer(state["outputs_values"], state["inputs_values"])
                in_eigenbasis = left.T @ gradient @ right / (curvature + config.damping)
                steps[layer] = left @ in_eigenbasis @ right.T
                size += rate**2 * float((steps[layer] * gradient).sum())
        scale = min(1.0, (config.trust_region / max(size, 1e-30)) ** 0.5)
        for layer, natural in steps.items():
            state = self.state[layer.weight]
            width = layer.weight[0].numel()
            velocity = config.momentum * state.get("velocity", 0) + scale * natural
            state["velocity"] = velocity
            change = rate * (1 - config.momentum) * velocity
            layer.weight -= change[:, :width].reshape(layer.weight.shape)
            if layer.bias is not None:
                layer.bias -= change[:, width]
