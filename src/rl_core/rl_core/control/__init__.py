"""Guarded moves: the vocabulary in which primitives are written."""
