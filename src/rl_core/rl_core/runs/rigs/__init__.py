"""Checks rig files against a task, and writes new ones."""
