"""`rl eval` and `rl table`: scores on scenes that training never sees."""
