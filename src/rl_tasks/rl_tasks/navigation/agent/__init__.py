"""The policies, their networks and their learner."""
