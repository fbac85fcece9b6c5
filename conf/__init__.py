"""Hydra configuration groups, installed as `recipes.conf`."""
