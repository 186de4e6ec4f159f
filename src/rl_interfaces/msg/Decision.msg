# A policy's answer.
Primitive action
string chooser  # policy, exploration, expert or operator
uint64 weights_version
NamedArray[] state  # recurrent state, to be sent with the episode's next query
NamedArray[] extras  # values, log-probabilities and the like
