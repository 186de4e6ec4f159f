# A workcell whose blower is mounted askew, to try fine-tuning on. See docs/real-robots.md.
scene:
  jet_yaw: 0.7  # radians, or 40°
primitives:
  blow_yaw: 1.0  # the nozzle can turn far enough to make up for it
randomisation:
  episodes: all
  unseen_table: true
agent:
  mirror: false  # what helps on one side does not help on the other
