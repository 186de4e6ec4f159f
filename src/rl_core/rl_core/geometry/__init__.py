"""Poses, the transform tree and cameras."""
