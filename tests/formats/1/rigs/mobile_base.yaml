# A round differential-drive base with a wide RGB-D camera, such as a RealSense D455.
# Metres and radians in the base's frame: on the floor, x forward, z up.
base:
  radius: 0.18  # the body's, and a margin of 3 cm or more
  max_speed: 0.4
  max_acceleration: 0.8
  max_turn_rate: 1.2
  max_turn_acceleration: 4.0
cameras:
  front:
    width: 212
    height: 132
    focal_length: 112.0
    world_from_camera:  # the optical frame, level and looking ahead
      position: [0.0, 0.0, 0.35]
      quaternion_xyzw: [-0.5, 0.5, -0.5, 0.5]
drivers:
  cmd_vel: /cmd_vel
  stamped: false  # true for diff_drive_controller, which takes only TwistStamped
  odometry: /odom
  goal: /goal_pose  # RViz's "2D Goal Pose"
  cameras:
    front:
      color: /camera/camera/color/image_raw
      info: /camera/camera/color/camera_info
      depth: /camera/camera/aligned_depth_to_color/image_raw
