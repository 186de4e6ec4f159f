"""Draws what a simulated RGB-D camera sees."""
