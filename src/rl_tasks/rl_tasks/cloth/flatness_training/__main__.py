"""Trains the network that estimates a cloth's coverage, from nothing and on one core."""

import argparse
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import cv2
import numpy as np
import torch
from safetensors.torch import save

from rl_tasks.cloth.agent.flatness_network import FlatnessNetwork
from rl_tasks.cloth.flatness_training.examples import Example, Simulated, draw_examples
from rl_tasks.cloth.flatness_training.fitting import fit
from rl_tasks.cloth.flatness_training.lays import simulate_lays, simulate_small_lays

_REPORT_EVERY = 500  # steps


def train(examples: Sequence[Example], steps: int, seed: int, out: Path) -> None:
    """Fit a new network, and write its weights at half precision, which halves the file."""
    torch.manual_seed(seed)
    network = FlatnessNetwork()
    errors = []
    for error in fit(network, examples, steps, np.random.default_rng(seed)):
        errors.append(error)
        if len(errors) % _REPORT_EVERY == 0:
            print(f"step {len(errors)}: error {np.mean(errors[-_REPORT_EVERY:]):.4f}", flush=True)
    state = network.state_dict()
    out.write_bytes(save({name: value.half().contiguous() for name, value in state.items()}))


def main(arguments: Sequence[str] | None = None) -> None:
    """Simulate the cloths, draw the examples, and train."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True, help="the .safetensors file to write")
    parser.add_argument("--cloths", type=int, default=160, help="and five times as many small ones")
    parser.add_argument("--examples", type=int, default=60_000)
    parser.add_argument("--steps", type=int, default=7000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args(arguments)
    if min(args.cloths, args.examples, args.steps) < 1 or args.seed < 0:
        parser.error("--cloths, --examples and --steps must be at least 1, and --seed at least 0")
    if args.out.exists() or not args.out.parent.is_dir():
        parser.error(f"--out must be a new file in a folder that exists, and {args.out} is not")
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # the tails of bell curves would be slow to compute with
    varied = [simulate_lays(args.seed, index) for index in range(args.cloths)]
    small = [simulate_small_lays(args.seed, index) for index in range(5 * args.cloths)]
    simulated = Simulated(list(chain(*varied)), list(chain(*small)))
    examples = draw_examples(simulated, args.examples, np.random.default_rng(args.seed))
    train(examples, args.steps, args.seed, args.out)


if __name__ == "__main__":
    main()
