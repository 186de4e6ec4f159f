# A workcell whose blower is mounted askew, to try fine-tuning on. See docs/real-robots.md.
scene:
  jet_yaw: 0.52  # radians, or 30°
randomisation:
  episodes: all
  unseen_table: true
agent:
  mirror: false  # what helps on one side does not help on the other
