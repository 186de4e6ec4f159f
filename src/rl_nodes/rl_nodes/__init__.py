"""The ROS nodes. They convert messages and call rl_core; they hold no algorithm."""
