"""What the nodes share. `ros2 launch` imports some of it, so this file imports nothing."""
