"""What `rl bench` measures. Each module has `measure(episodes)`, which returns its figures.

A module's `EPISODES`, if it has one, is its default for `--episodes`. Packages, and modules whose
names start with an underscore, are helpers. One that scores the pictures of `--frames` has
`measure_frames(episodes, args)` instead, and `describe(figures)` to print them.
"""
