# What a policy sees, made from frames taken after the named command had ended.
std_msgs/Header header
string command_id
FrameStamps[] frames  # one for each camera that was used
NamedArray[] arrays
