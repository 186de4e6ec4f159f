"""`rl train`: from simulated episodes, from rollouts, or from bags."""
