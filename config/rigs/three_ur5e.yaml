# Two UR5e arms with Robotiq 2F-85 grippers, a third with a blower, and a RealSense above them.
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
    blower:
      controller: /blower/scaled_joint_trajectory_controller
      joint_states: /blower/joint_states
      prefix: blower_
      speed_scaling: /blower/speed_scaling_state_broadcaster/speed_scaling
      switch: {service: /blower/io_and_status_controller/set_io, pin: 0}
  cameras:
    overhead:  # realsense2_camera with align_depth.enable:=true
      color: /camera/camera/color/image_raw
      info: /camera/camera/color/camera_info
      depth: /camera/camera/aligned_depth_to_color/image_raw
