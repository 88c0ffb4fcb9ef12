"""Devices, saved models, checkpoints and the one predictor."""
