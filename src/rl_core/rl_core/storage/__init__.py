"""Replay, checkpoints and message conversion."""
