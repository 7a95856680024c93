"""Simulated data: ground motions, and a class's response with noise."""
