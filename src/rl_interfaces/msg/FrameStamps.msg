# The header stamps of the messages that made up one camera's frame.
string camera
builtin_interfaces/Time color
builtin_interfaces/Time depth
builtin_interfaces/Time info
builtin_interfaces/Time pose  # at which its pose was looked up in tf
