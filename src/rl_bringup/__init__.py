"""The `rl` command and the descriptions of the ROS graphs."""
