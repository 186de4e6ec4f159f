# One array of a task. The task's spec says which arrays an envelope holds.
string name
string dtype  # a NumPy name: bool, uint8, int64, float32, ...
uint32[] shape  # empty for a scalar
uint8[] data  # row-major, little-endian
