"""`python -m bootstrap ROS WORDS`, in the checkout: sets up what `./rl WORDS` needs."""

import signal
import sys
from pathlib import Path

from bootstrap.plan import missing_steps, needs_of
from bootstrap.steps import run_steps

# Ctrl-C reaches the steps' commands too, and must not look like a failure to fall back from.
if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
root = Path.cwd()
state = root / ".venv/rl-state"
steps = missing_steps(root, state, sys.argv[1], needs_of(sys.argv[2:]))
sys.exit(0 if not steps or run_steps(steps, state) else 1)
