"""Reads and writes bags without ROS. docs/bags.md says which kinds."""
