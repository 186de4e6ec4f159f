# An action: a primitive of the task and its parameters, in metres and radians.
string name
string frame_id
NamedArray[] parameters
