"""Plays episodes and rollouts in worker processes, here or on a cluster."""
