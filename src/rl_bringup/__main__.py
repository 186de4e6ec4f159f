"""Lets `python -m rl_bringup` stand for `rl`."""

from rl_bringup.cli import main

raise SystemExit(main())
