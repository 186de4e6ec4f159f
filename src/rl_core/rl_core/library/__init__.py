"""What scripts call, through `rl_core.api`. The commands call the same functions."""
