"""What the nodes of a real cell share: its drivers, its operator and its watchdogs."""
