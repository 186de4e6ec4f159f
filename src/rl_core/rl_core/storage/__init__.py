"""Everything that is stored or sent: checkpoints, replay, start sets, bags and messages."""
