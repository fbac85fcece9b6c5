"""Sequences: rows that share an id and have an order, with a target for each sequence or each row."""
