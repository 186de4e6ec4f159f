"""A2C, PPO and ACKTR, on one rollout store and one actor-critic."""
