# Three UR5e arms on a table whose top is z = 0. Metres and radians, world frame.
# The grippers face each other along x from 0.23 m pedestals, with their tools tilted 10° toward
# each other; the blower stands at -y and blows toward +y. See docs/rig.md.
arms:
  left:
    model: ur5e
    base: [-0.76, 0.0, 0.23]
    base_yaw: 0.0
    home_joints: [-1.29, -1.23, 1.86, -2.25, -1.4, -4.43]
    tool: gripper
    tool_length: 0.17
    tool_direction: [0.173648, 0.0, -0.984808]
    park: [-0.43, -0.5, 0.3]
    reach: [0.33, 0.89]
  right:
    model: ur5e
    base: [0.76, 0.0, 0.23]
    base_yaw: 3.141592653589793
    home_joints: [0.82, -1.22, 1.87, -2.34, -1.7, -2.33]
    tool: gripper
    tool_length: 0.17
    tool_direction: [-0.173648, 0.0, -0.984808]
    park: [0.43, -0.5, 0.3]
    reach: [0.33, 0.89]
  blower:
    model: ur5e
    base: [0.05, -1.4, 0.0]
    base_yaw: 1.5707963267948966
    home_joints: [-0.21, -1.07, 2.14, -0.99, 1.36, -0.02]
    tool: blower
    tool_length: 0.25
    tool_direction: [0.0, 0.996195, -0.087156]
    park: [0.0, -0.65, 0.06]
    reach: [0.75, 1.0]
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
