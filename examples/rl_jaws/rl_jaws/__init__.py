"""An example of gripper types in a package of their own. See docs/new-hardware.md."""
