# SplitNet's experiments: the colour-only policy, in the conditions that its shipped weights know.
policy: splitnet
furniture: blocks
sensors: exact
scan: false
train:
  steps: 2000000
  checkpoint_every: 60
