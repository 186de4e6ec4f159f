policy: linear
mode: default
train:
  steps: 3
  episodes_per_iteration: 1
  checkpoint_every: 5
  keep_checkpoints: 1
  report_episodes: 0
world:
  steps: 3
  margin: 0
  step_seconds: 0.0
  nan_episodes: []
  crash_episodes: []
learner:
  rate: 0.2
  noise: 0.3
