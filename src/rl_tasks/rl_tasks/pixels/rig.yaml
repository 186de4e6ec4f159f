# One UR5e on a table whose top is z = 0. Metres and radians, world frame.
# The camera faces the arm, so that the arm seldom hides the table.
arms:
  left:
    model: ur5e
    base: [-0.58, 0.0, 0.0]
    base_yaw: 0.0
    home_joints: [-0.25, -1.54, 1.8, -1.8, -1.57, -3.14]
    tool: suction
    tool_length: 0.22
    tool_direction: [0.0, 0.0, -1.0]
    park: [0.0, 0.0, 0.07]
    reach: [0.28, 0.85]
cameras:
  front:
    width: 84
    height: 84
    focal_length: 135.0
    world_from_camera:
      position: [0.6, 0.0, 0.92]
      quaternion_xyzw: [0.6756, 0.6756, -0.2088, -0.2088]
min_gripper_distance: 0.12
max_speed: 0.3
max_acceleration: 2.5
