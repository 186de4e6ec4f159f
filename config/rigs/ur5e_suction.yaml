# One UR5e with a suction cup, and a RealSense that faces the object.
# Copy this file and measure your own workcell: see docs/first-robot.md and docs/rig.md.
# Metres and radians. The table top is z = 0.
arms:
  left:  # it stands to one side, so that it hides little from the camera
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
  front:  # a RealSense D435's colour camera; `rl calibrate` finds its pose
    width: 640
    height: 480
    focal_length: 615.0
    world_from_camera:
      position: [-0.95, 0.0, 0.85]
      quaternion_xyzw: [0.6192, -0.6192, 0.3415, -0.3415]
min_gripper_distance: 0.12
max_speed: 0.5
max_acceleration: 2.5

safety:
  workspace: {x: [-0.6, 0.65], y: [-0.65, 0.6], z: [0.0, 0.9]}
  guarded_speed: 0.1

drivers:
  arms:
    left:  # ur_robot_driver as it starts by default
      controller: /scaled_joint_trajectory_controller
      speed_scaling: /speed_scaling_state_broadcaster/speed_scaling
      wrench: /force_torque_sensor_broadcaster/wrench
      switch: {service: /io_and_status_controller/set_io, pin: 0}  # the vacuum's valve
  cameras:
    front:  # realsense2_camera with align_depth.enable:=true
      color: /camera/camera/color/image_raw
      info: /camera/camera/color/camera_info
      depth: /camera/camera/aligned_depth_to_color/image_raw
