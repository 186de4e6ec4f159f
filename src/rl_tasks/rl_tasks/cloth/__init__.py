"""Cloth unfolding with two grippers and an air jet."""
