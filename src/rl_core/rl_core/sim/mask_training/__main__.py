"""Trains the cloth's mask network from nothing, on one core. The defaults made the shipped one."""

import argparse
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from safetensors.torch import save

from rl_core.contracts.data import Array
from rl_core.contracts.errors import InputError
from rl_core.perception.cloth.network import MaskNetwork
from rl_core.sim.mask_training.fitting import fit
from rl_core.sim.mask_training.scenes import draw_scene, example_of

_REPORT_EVERY = 500  # steps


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


def save_weights(network: MaskNetwork, path: Path) -> None:
    """Write the weights at half precision, which halves the file and changes no mask."""
    state = network.state_dict()
    path.write_bytes(save({name: value.half().contiguous() for name, value in state.items()}))


def main(arguments: Sequence[str] | None = None) -> None:
    """Paint the scenes, train, and keep the latest weights in the file."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True, help="the .safetensors file to write")
    parser.add_argument("--scenes", type=int, default=24_000)
    parser.add_argument("--steps", type=int, default=16_000)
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
    losses = []
    for loss in fit(network, examples, args.steps, np.random.default_rng(args.seed)):
        losses.append(loss)
        if len(losses) % _REPORT_EVERY == 0:
            print(f"step {len(losses)}: loss {np.mean(losses[-_REPORT_EVERY:]):.4f}", flush=True)
            save_weights(network, args.out)
    save_weights(network, args.out)


if __name__ == "__main__":
    main()
