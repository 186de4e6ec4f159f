"""Where the shipped weights are."""

from pathlib import Path


def weights_path(policy: str, mode: str = "pointnav") -> Path:
    """Return the file of a policy's weights for a mode. Not every pair has one."""
    name = policy if mode == "pointnav" else f"{policy}_{mode}"
    return Path(__file__).with_name("weights") / f"{name}.safetensors"
