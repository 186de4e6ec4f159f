"""Trains the cloth's mask network from nothing, on one core. The shipped one has the defaults."""

import argparse
from collections.abc import Mapping, Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from safetensors.torch import save
from torch import Tensor

from rl_core.contracts.data import Array
from rl_core.contracts.errors import InputError
from rl_core.perception.cloth.network import MaskNetwork
from rl_core.sim.mask_training.fitting import fit
from rl_core.sim.mask_training.scenes import draw_scene, example_of

_REPORTS = 24
_AVERAGED = 5  # reports; the mean of their weights is steadier than the last


def paint_examples(count: int, seed: int) -> list[Array]:
    """Return about `count` examples, each (`PLANES` + 1, H, W) float16."""
    examples = []
    for index in range(count):
        try:
            example = example_of(draw_scene(np.random.default_rng((seed, index))))
        except InputError:  # a scene so dark that it has no depth at all
            continue
        examples.append(example.astype(np.float16))
    return examples


def save_mean(states: Sequence[Mapping[str, Tensor]], path: Path) -> None:
    """Write the mean of several states of the network, at half precision."""
    stacks = {name: torch.stack([state[name].float() for state in states]) for name in states[0]}
    means = {name: stack.mean(dim=0).half().contiguous() for name, stack in stacks.items()}
    path.write_bytes(save(means))


def main(arguments: Sequence[str] | None = None) -> None:
    """Paint the scenes, train, and keep the latest weights in the file."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True, help="the .safetensors file to write")
    parser.add_argument("--scenes", type=int, default=24_000)
    parser.add_argument("--steps", type=int, default=12_000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args(arguments)
    if min(args.scenes, args.steps) < 1 or args.seed < 0:
        parser.error("--scenes and --steps must be positive, and --seed must not be negative")
    if args.out.exists() or not args.out.parent.is_dir():
        parser.error(f"--out must be a new file in a folder that exists, and {args.out} is not")
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    torch.manual_seed(args.seed)
    network = MaskNetwork()
    examples = paint_examples(args.scenes, args.seed)
    interval = max(args.steps // _REPORTS, 1)
    losses = []
    states = []
    for loss in fit(network, examples, args.steps, np.random.default_rng(args.seed)):
        losses.append(loss)
        if (args.steps - len(losses)) % interval == 0:
            print(f"step {len(losses)}: loss {np.mean(losses[-interval:]):.4f}", flush=True)
            states.append({name: value.half() for name, value in network.state_dict().items()})
            save_mean(states[-_AVERAGED:], args.out)


if __name__ == "__main__":
    main()
