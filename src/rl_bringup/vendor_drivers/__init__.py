"""Writes the bring-up of the makers' drivers for a rig, so that their names are the rig's."""
