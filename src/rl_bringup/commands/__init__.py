"""One module per `rl` command, with `add_parser(subparsers)` and `run(args) -> int`.

A module is named after its command. `add_parser` declares it, and heavy libraries are imported
inside `run`, so that `rl --help` is quick and a command needs only what it uses.
"""
