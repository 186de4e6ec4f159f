# Three UR5e arms around a table whose top is z = 0. Metres and radians, world frame.
# The grippers face each other along x; the blower stands at -y and blows toward +y.
arms:
  left:
    model: ur5e
    base: [-0.65, 0.0, 0.0]
    base_yaw: 0.0
    home_joints: [-0.6, -1.5, 1.6, -2.2, -1.4, 0.0]
    tool: gripper
    tool_length: 0.17
    tool_direction: [0.574, 0.0, -0.819]
    park: [-0.35, -0.3, 0.3]
    reach: [0.35, 0.85]
  right:
    model: ur5e
    base: [0.65, 0.0, 0.0]
    base_yaw: 3.141592653589793
    home_joints: [0.3, -1.5, 1.6, -2.2, -1.7, 0.0]
    tool: gripper
    tool_length: 0.17
    tool_direction: [-0.574, 0.0, -0.819]
    park: [0.35, -0.3, 0.3]
    reach: [0.35, 0.85]
  blower:
    model: ur5e
    base: [0.0, -1.25, 0.0]
    base_yaw: 1.5707963267948966
    home_joints: [-0.2, -1.0, 2.0, -1.0, 1.4, 0.0]
    tool: blower
    tool_length: 0.25
    tool_direction: [0.0, 0.996, -0.087]
    park: [0.0, -0.5, 0.06]
    reach: [0.35, 0.95]
cameras:
  overhead:
    width: 320
    height: 320
    focal_length: 444.0
    world_from_camera:
      position: [0.0, 0.08, 2.0]
      quaternion_xyzw: [1.0, 0.0, 0.0, 0.0]
min_gripper_distance: 0.08
max_speed: 1.0
max_acceleration: 5.0
