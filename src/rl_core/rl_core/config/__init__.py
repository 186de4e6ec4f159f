"""Reads settings from files and arguments, and describes rigs and their drivers."""
