"""The parts of `rl console`: what it hears of a graph, what it serves, and to whom."""
