# The settings under which a run's transitions were made.
uint16 FORMAT_VERSION=1

std_msgs/Header header
uint16 format_version
string task
string run
string yaml  # the text of the run's config.yaml
