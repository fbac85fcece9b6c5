"""Forecasting: a series on its calendar, its decomposition, and the windows that networks learn from."""
