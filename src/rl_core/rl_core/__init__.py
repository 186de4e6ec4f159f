"""Task-free and ROS-free building blocks of ros2-robot-learning."""
