"""Builds PyTorch modules, and moves named arrays into and out of them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import nn

from rl_core.contracts.data import Arrays
from rl_core.contracts.errors import InputError
from rl_core.contracts.registry import find_network


def new_networks(
    task: str, chosen: Mapping[str, tuple[Any, ...]], seed: int
) -> dict[str, nn.Module]:
    """Build each role's network from its registered name and its arguments, in evaluation mode.

    Dropout and batch norm thus learn only in a trainer. PyTorch's own generator stays as it was.
    """
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        return {
            role: find_network(task, name)(*args).eval() for role, (name, *args) in chosen.items()
        }


def has_native_bfloat16(device_type: str) -> bool:
    """Return whether bfloat16 is faster than float32 there."""
    if device_type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device_type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def prefixed(prefix: str, arrays: Arrays) -> Arrays:
    """Return the arrays, named `prefix.NAME`."""
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def under(prefix: str, arrays: Arrays) -> Arrays:
    """Return the arrays whose names start with `prefix.`, without it."""
    start = f"{prefix}."
    return {name[len(start) :]: array for name, array in arrays.items() if name.startswith(start)}


def module_arrays(module: nn.Module) -> Arrays:
    """Return a copy of a module's parameters and buffers."""
    return {name: tensor.cpu().numpy().copy() for name, tensor in module.state_dict().items()}


def load_module(module: nn.Module, arrays: Arrays, what: str) -> None:
    """Copy arrays into a module, or raise `InputError` and leave it unchanged."""
    expected = {name: tuple(tensor.shape) for name, tensor in module.state_dict().items()}
    given = {name: array.shape for name, array in arrays.items()}
    if given != expected:
        name = min(name for name in {*given, *expected} if given.get(name) != expected.get(name))
        raise InputError(
            f"The weights do not fit the {what}: {name!r} is {given.get(name, 'absent')} in them "
            f"and {expected.get(name, 'absent')} in the network. "
            "Keep the network settings that the checkpoint was trained with."
        )
    module.load_state_dict({name: torch.from_numpy(np.array(arrays[name])) for name in arrays})


def load_networks(networks: Mapping[str, nn.Module], arrays: Arrays) -> None:
    """Copy the arrays named `ROLE.NAME` into each role's network, or raise `InputError`."""
    for role, network in networks.items():
        load_module(network, under(role, arrays), f"{role} network")


def optimiser_arrays(optimiser: torch.optim.Optimizer) -> Arrays:
    """Return a copy of what an optimiser keeps for each parameter."""
    return {
        f"{index}.{name}": tensor.cpu().numpy().copy()
        for index, kept in optimiser.state_dict()["state"].items()
        for name, tensor in kept.items()
    }


def load_optimiser(optimiser: torch.optim.Optimizer, arrays: Arrays) -> None:
    """Invert `optimiser_arrays`."""
    whole = optimiser.state_dict()
    parameters = [each for group in optimiser.param_groups for each in group["params"]]
    for key, array in arrays.items():
        index, name = key.split(".")
        kept = torch.tensor(array)
        parameter = parameters[int(index)]
        if kept.shape == parameter.shape:  # a fused step takes its layout to be the parameter's
            kept = torch.empty_like(parameter).copy_(kept)
        whole["state"].setdefault(int(index), {})[name] = kept
    optimiser.load_state_dict(whole)


def to_device(arrays: Arrays, device: str) -> dict[str, torch.Tensor]:
    """Return arrays as float32 tensors."""
    return {name: torch.from_numpy(array).to(device).float() for name, array in arrays.items()}
