# A Franka FR3 with its own hand, and a RealSense above the table.
# Copy this file and measure your own workcell: see docs/first-robot.md and docs/rig.md.
# Metres and radians. The table top is z = 0.
arms:
  left:
    model: panda  # the FR3 has the same kinematics; its own ranges are under `safety`
    base: [-0.52, 0.0, 0.0]
    base_yaw: 0.0
    home_joints: [0.0, 0.0, 0.0, -2.1, 0.0, 2.1, 0.785]
    tool: gripper
    tool_length: 0.113  # to the very end of the fingers
    fingers: {opening: 0.08, thickness: 0.016, width: 0.022, angle: 1.5708}  # along the hand's y
    tool_direction: [0.0, 0.0, -1.0]
    park: [-0.19, -0.6, 0.3]
    reach: [0.33, 0.72]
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
  workspace: {x: [-0.45, 0.3], y: [-0.7, 0.7], z: [0.0, 0.65]}
  max_joint_acceleration: 7.0
  joint_ranges:
    fr3_joint1: [-2.7437, 2.7437]
    fr3_joint2: [-1.7837, 1.7837]
    fr3_joint3: [-2.9007, 2.9007]
    fr3_joint4: [-3.0421, -0.1518]
    fr3_joint5: [-2.8065, 2.8065]
    fr3_joint6: [0.5445, 4.5169]

drivers:
  arms:
    left:  # franka_ros2, with the controller of its MoveIt configuration
      controller: /fr3_arm_controller
      joint_states: /franka/joint_states  # /joint_states gives old positions new stamps
      prefix: fr3_
      joints: [joint1, joint2, joint3, joint4, joint5, joint6, joint7]
      wrench: /franka_robot_state_broadcaster/external_wrench_in_stiffness_frame
      wrench_by_robot: true
      gripper:
        action: /franka_gripper/gripper_action
        open: 0.04  # half of the opening
        closed: 0.0
        max_effort: 20.0
        held_beyond: 0.00015  # of one finger too
  cameras:
    overhead:  # realsense2_camera with align_depth.enable:=true
      color: /camera/camera/color/image_raw
      info: /camera/camera/color/camera_info
      depth: /camera/camera/aligned_depth_to_color/image_raw

settings:
  cloth:
    policy: pick_and_place
    primitives: {lift_height: 0.45}
  push_grasp:
    perception: {grid: {origin: [-0.276, -0.256]}}  # centred half a metre from the base
