"""Data types, protocols, specs, configuration and the registry."""
