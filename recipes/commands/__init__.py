"""A file for each subcommand, with `add_arguments` for its parser and `run` for what was parsed.

The first line of a file's docstring is its summary in `zoo --help`. All of them are imported for every
command, so they import torch, pandas and Hydra only inside `run`.
"""
