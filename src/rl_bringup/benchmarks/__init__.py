"""What `rl bench` measures. Each module has `measure(episodes)`, which returns its figures."""
