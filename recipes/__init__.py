"""The `zoo` command: its subcommands, run folders, sweeps and console output."""
