"""Delimited text as loggers, solvers and spreadsheets save it."""
