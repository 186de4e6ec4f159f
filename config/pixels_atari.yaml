# rl train pixels --config config/pixels_atari.yaml --set env=BreakoutNoFrameskip-v4
env: PongNoFrameskip-v4
train: {steps: 4000000, checkpoint_every: 25, report_episodes: 4}
network: {channels: 32, features: 512}
ppo:
  discount: 0.99
  gae_lambda: 0.95
  learning_rate: 2.5e-4
  entropy_weight: 0.01
  minibatches: 4
  clip: 0.1
  decay_steps: 10000000
