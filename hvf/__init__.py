"""Hybrid validation framework: falsify model classes, rank the rest by evidence, and test the winners."""

__version__ = "0.1.0"
