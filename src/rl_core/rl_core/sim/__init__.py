"""Simulation: the cloth solver, the renderer and the PyBullet arms."""
