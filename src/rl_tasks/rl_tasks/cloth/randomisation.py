"""What differs between one real cell and the next, drawn anew for each episode."""

from rl_core.contracts.config import Section


class RandomisationConfig(Section):
    """How far appearance, sensing and physics stray from the ideal."""
