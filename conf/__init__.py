"""Hydra configuration groups, installed as `zoo.conf`."""
