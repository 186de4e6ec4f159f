# One step as it happened: with its RunConfig, all that training needs, live or from a bag.
# Run, episode and step together identify it, so that copies count once.
uint16 FORMAT_VERSION=1

std_msgs/Header header
uint16 format_version
string task
string run
EpisodeKey episode
uint32 step
string stage
string command_id  # the command that `observation` and `truth` follow
string next_command_id  # this step's own, which `next_observation` and `next_truth` follow
NamedArray[] observation
NamedArray[] truth
Decision decision
Primitive executed
NamedArray[] next_observation
NamedArray[] next_truth
bool terminated  # the task is over
bool truncated  # time ran out; the task could have gone on
