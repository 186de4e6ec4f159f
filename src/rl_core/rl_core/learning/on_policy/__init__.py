"""A2C, PPO and ACKTR, with their actor-critic, rollout buffer, policy and learner."""
