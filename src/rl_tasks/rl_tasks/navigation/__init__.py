"""Visual navigation with split perception and policy (SplitNet, Gordon et al., 2019)."""
