# What only a simulator knows after a command. For metrics and labels, never for a policy.
std_msgs/Header header
string command_id
NamedArray[] arrays
