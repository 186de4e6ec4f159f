"""Poses, cameras, and the kinematics and shapes of arms."""
