"""One module per `rl` command, with `add_parser(subparsers)` and `run(args) -> int`.

A module is named after its command and imports heavy libraries inside `run`, so that
`rl --help` is quick and a command needs only what it uses.
"""
