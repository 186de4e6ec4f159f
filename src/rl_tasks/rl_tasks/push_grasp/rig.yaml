# One UR5e with a parallel gripper, on a table whose top is z = 0. Metres and radians, world frame.
arms:
  left:
    model: ur5e
    base: [-0.6, 0.0, 0.0]
    base_yaw: 0.0
    home_joints: [-1.54, -1.54, 1.58, -1.62, -1.57, -4.68]
    tool: gripper
    tool_length: 0.17
    fingers: {opening: 0.08, thickness: 0.016, width: 0.022}
    tool_direction: [0.0, 0.0, -1.0]
    park: [-0.45, -0.5, 0.3]
    reach: [0.28, 0.78]
cameras:
  overhead:
    width: 240
    height: 240
    focal_length: 450.0
    world_from_camera:
      position: [-0.1, 0.0, 1.1]
      quaternion_xyzw: [1.0, 0.0, 0.0, 0.0]
min_gripper_distance: 0.12
max_speed: 0.5
max_acceleration: 2.5
