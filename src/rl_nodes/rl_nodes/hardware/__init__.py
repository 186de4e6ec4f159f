"""Our side of real drivers: their clients, the interlock, the operator and the watchdog."""
