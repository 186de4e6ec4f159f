policy: sgn_mag
mode: goal
train:
  steps: 1
  episodes_per_iteration: 1
  checkpoint_every: 10
  keep_checkpoints: 1
  report_episodes: 0
  held_out_share: 0.1
  most_held_out: 100
  replay_share: 0.5
rig:
  arms:
    left:
      model: ur5e
      flange: null
      base:
      - -0.33
      - -0.63
      - 0.0
      base_yaw: 0.95
      home_joints:
      - -0.1
      - -1.8
      - 1.3
      - -1.3
      - -1.57
      - -3.14
      tool: suction
      tool_length: 0.22
      fingers: null
      tool_direction:
      - 0.15
      - 0.2
      - -0.97
      park:
      - -0.17
      - -0.33
      - 0.52
      reach:
      - 0.3
      - 0.95
  cameras:
    front:
      width: 160
      height: 160
      focal_length: 205.0
      world_from_camera:
        position:
        - -0.95
        - 0.0
        - 0.85
        quaternion_xyzw:
        - 0.6192
        - -0.6192
        - 0.3415
        - -0.3415
      arm: null
      flange_from_camera: null
  min_gripper_distance: 0.12
  max_speed: 0.5
  max_acceleration: 2.5
goal_share: 0.5
max_drags: 2
max_attachments: 1
close_enough: 0.04
scene:
  position:
  - 0.14
  - 0.0
  shift: 0.05
  turn: 0.7853981633974483
  least_goal: 0.3
  friction: 1.5
  reuse: 3
  size: 0.48
  up: z
randomisation:
  episodes: training
  appearance:
    table_texture: 0.15
    uneven_light: 0.12
    light_tint: 0.1
    light_tilt: 1.0471975511965976
  sensors:
    depth_noise: 0.003
    depth_holes: 0.02
    edge_holes: 0.6
    color_noise: 5.0
    position_error: 0.003
    angle_error: 0.003490658503988659
view:
  side: 160
  middle:
  - 0.08
  - 0.0
  - 0.2
  radius: 0.48
  table_height: 0.012
  robot_margin: 0.012
  least_change: 0.004
cup:
  stiffness: 1000.0
  max_force: 20.0
  hold_force: 80.0
  longest_drag: 0.08
  standoff: 0.08
  travel_speed: 0.5
  drag_speed: 0.15
agent:
  position_network:
    name: dilated
    width: 4
  direction_network:
    name: equivariant
    width: 4
  position_learning:
    reuse: 48.0
    batch_size: 64
    learning_rate: 0.001
    weight_decay: 0.1
    averaging: 0.995
    capacity: 30000
  direction_learning:
    reuse: 24.0
    batch_size: 48
    learning_rate: 0.002
    weight_decay: 0.03
    averaging: 0.995
    capacity: 100000
  position_stage:
    start: 0
    length: 600
    final_exploration: 0.15
  direction_stage:
    start: 0
    length: 800
    final_exploration: 0.15
  first_drags: 4
  growth_episodes: 500
  directions: 64
  refinements: 1
