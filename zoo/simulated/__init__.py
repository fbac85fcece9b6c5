"""Pretraining the forecaster on simulated series: `recipe=pretrain_forecaster`."""
