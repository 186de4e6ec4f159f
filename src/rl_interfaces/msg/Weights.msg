# All that a policy takes from a learner.
uint16 FORMAT_VERSION=1

std_msgs/Header header
uint16 format_version
string task
string policy
uint64 version
NamedArray[] tensors
