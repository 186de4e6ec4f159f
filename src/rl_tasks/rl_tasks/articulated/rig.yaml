# One UR5e with a suction cup, on a table whose top is z = 0. Metres and radians, world frame.
# The arm stands to one side, so that it hides little from the camera.
arms:
  left:
    model: ur5e
    base: [-0.33, -0.63, 0.0]
    base_yaw: 0.95
    home_joints: [-0.1, -1.8, 1.3, -1.3, -1.57, -3.14]
    tool: suction
    tool_length: 0.22
    tool_direction: [0.15, 0.2, -0.97]
    park: [-0.17, -0.33, 0.52]
    reach: [0.3, 0.95]
cameras:
  front:
    width: 160
    height: 160
    focal_length: 205.0
    world_from_camera:
      position: [-0.95, 0.0, 0.85]
      quaternion_xyzw: [0.6192, -0.6192, 0.3415, -0.3415]
min_gripper_distance: 0.12
max_speed: 0.5
max_acceleration: 2.5
