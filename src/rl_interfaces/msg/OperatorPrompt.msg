# What a robot cell is waiting for a person to do. An empty id means that it is not waiting.
string id
string kind  # enable, action, or a chore such as crumple
string text
EpisodeKey episode
Primitive action  # for the kind `action`: what the policy proposes
