"""Building blocks for learners."""
