policy: splitnet
mode: pointnav
train:
  steps: 1
  episodes_per_iteration: 16
  checkpoint_every: 60
  keep_checkpoints: 1
  report_episodes: 0
  held_out_share: 0.1
  most_held_out: 100
  replay_share: 0.5
style: home
train_buildings: 10000
start: null
goal: null
arrival: 0.2
max_steps: 10
temperature: 0.5
robot:
  radius: 0.18
  step: 0.25
  turn: 0.2617993877991494
view:
  width: 64
  height: 40
  field_of_view: 1.5
  mount_height: 0.35
network:
  channels: 4
  features: 8
  memory: 8
recipe: staged
stages: []
ppo:
  environments: 2
  rollout_steps: 4
  discount: 0.96
  gae_lambda: 0.9
  learning_rate: 0.00025
  decay_steps: null
  value_weight: 0.5
  entropy_weight: 0.01
  max_gradient_norm: 0.5
  epochs: 3
  minibatches: 2
  clip: 0.2
  clip_values: false
bag_camera: null
