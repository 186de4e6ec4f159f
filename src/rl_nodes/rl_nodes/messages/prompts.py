"""The words of an operator's prompts and answers, for both sides. They need no driver's types."""

# The kinds of prompt that are no chore. MOVE is of moves that the robot makes between episodes.
ENABLE = "enable"
ACTION = "action"
MOVE = "robot_move"

CHECK = "check"  # the verdict that only asks whether an action could replace the proposed one
