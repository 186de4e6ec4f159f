"""`rl train`. `train` chooses a `Trainer`: off-policy, on-policy, or offline from bags."""
