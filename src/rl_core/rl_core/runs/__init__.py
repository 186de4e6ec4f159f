"""The episode loop, training, evaluation and reports."""
