# Two UR5e arms with Robotiq 2F-85 grippers and a RealSense above them. There is no blower.
# Copy this file and measure your own workcell: see docs/first-robot.md and docs/rig.md.
# Metres and radians. The table top is z = 0.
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
cameras:
  overhead:  # a RealSense D435's colour camera; `rl calibrate` finds its pose
    width: 640
    height: 480
    focal_length: 615.0
    world_from_camera:
      position: [0.0, 0.08, 1.75]
      quaternion_xyzw: [1.0, 0.0, 0.0, 0.0]
min_gripper_distance: 0.12
max_speed: 1.0
max_acceleration: 5.0

safety:
  workspace: {x: [-0.6, 0.6], y: [-0.9, 0.9], z: [0.0, 0.7]}

drivers:
  arms:  # ur_robot_driver, once in each arm's namespace and with its tf_prefix
    left:
      controller: /left/scaled_joint_trajectory_controller
      joint_states: /left/joint_states
      prefix: left_
      speed_scaling: /left/speed_scaling_state_broadcaster/speed_scaling
      wrench: /left/force_torque_sensor_broadcaster/wrench
      gripper:
        action: /left/robotiq_gripper_controller/gripper_cmd
        type: ParallelGripperCommand
        open: 0.42  # the 2F-85's knuckle, at an opening of 40 mm
        closed: 0.7929
        held_beyond: 0.005  # over one count of 0.0035; null, if it cannot feel cloth
    right:
      controller: /right/scaled_joint_trajectory_controller
      joint_states: /right/joint_states
      prefix: right_
      speed_scaling: /right/speed_scaling_state_broadcaster/speed_scaling
      wrench: /right/force_torque_sensor_broadcaster/wrench
      gripper:
        action: /right/robotiq_gripper_controller/gripper_cmd
        type: ParallelGripperCommand
        open: 0.42  # the 2F-85's knuckle, at an opening of 40 mm
        closed: 0.7929
        held_beyond: 0.005  # over one count of 0.0035; null, if it cannot feel cloth
  cameras:
    overhead:  # realsense2_camera as it starts by default, with depth not aligned to colour
      color: /camera/camera/color/image_raw
      info: /camera/camera/color/camera_info
      depth: /camera/camera/depth/image_rect_raw
      depth_info: /camera/camera/depth/camera_info

settings:
  cloth:
    policy: flingbot_plus
