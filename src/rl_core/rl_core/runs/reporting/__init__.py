"""Scores, curves, plots, videos and HTML reports."""
