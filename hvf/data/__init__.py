"""Files to signals and matrices. Whatever is wrong with a file raises ``InputError``."""

from hvf.data.formats import read, read_matrix, read_modes
from hvf.data.source import Column, Modes, Source

__all__ = ["Column", "Modes", "Source", "read", "read_matrix", "read_modes"]
