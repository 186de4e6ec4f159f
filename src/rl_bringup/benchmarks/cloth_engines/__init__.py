"""The scene of `rl bench cloth`, the engines that play it, and how they are timed."""
