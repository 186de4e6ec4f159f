# One UR5e with a Robotiq 2F-85, and a RealSense above the table.
# Copy this file and measure your own workcell: see docs/first-robot.md and docs/rig.md.
# Metres and radians. The table top is z = 0.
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
  overhead:  # a RealSense D435's colour camera; `rl calibrate` finds its pose
    width: 640
    height: 480
    focal_length: 615.0
    world_from_camera:
      position: [0.0, 0.08, 1.75]
      quaternion_xyzw: [1.0, 0.0, 0.0, 0.0]
min_gripper_distance: 0.12
max_speed: 0.5
max_acceleration: 2.5

safety:
  workspace: {x: [-0.5, 0.3], y: [-0.75, 0.75], z: [0.0, 0.65]}

drivers:
  arms:
    left:  # ur_robot_driver as it starts by default
      controller: /scaled_joint_trajectory_controller
      speed_scaling: /speed_scaling_state_broadcaster/speed_scaling
      wrench: /force_torque_sensor_broadcaster/wrench
      gripper:
        action: /robotiq_gripper_controller/gripper_cmd
        type: ParallelGripperCommand
        open: 0.05  # the 2F-85's knuckle, at an opening of 80 mm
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
    policy: pick_and_place
    primitives: {lift_height: 0.45}
  push_grasp: {}
