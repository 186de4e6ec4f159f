"""What `./rl` sets up before it runs a command. It runs before any library is installed."""
