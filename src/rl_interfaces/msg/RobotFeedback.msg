# What the robot measured about itself when a reset or a primitive ended.
std_msgs/Header header  # the stamp is when it ended; only later frames show its result
string command_id
NamedArray[] arrays
