"""The tasks of ros2-robot-learning, one folder each."""
