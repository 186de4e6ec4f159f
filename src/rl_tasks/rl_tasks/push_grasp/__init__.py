"""Pushing and grasping in clutter."""
