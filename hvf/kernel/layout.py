"""What separately compiled parts agree on. They find each other through a table, so no symbol is left to resolve."""

FORWARDS = ("begin", "observe", "advance")
"""A system's own functions, each of ``(scratch, links, plan, node, first_step, stop_step)``."""

BACKWARDS = ("retreat", "sense", "conclude")
"""Those that a system also has for its gradient. They undo ``advance``, ``observe`` and ``begin``."""

LIBRARY = ("sin", "cos")
"""Functions of the C library."""

LINKS = ("parameters", "outputs", "states", *LIBRARY, *FORWARDS, *BACKWARDS)
"""The table's 64-bit words: three counts, then addresses. Those of the system's routines follow."""

SETS_SLOT = 0
"""Scratch memory is in slots of one word per lane. This one holds each lane's set.

The parameters, the outputs and the states follow.
"""

PLAN = ("nodes", "counts", "lengths", "table", "rows", "spans", "due", "samples", "tolerance", "spacing", "halvings")
"""The words of a `Timeline`: the address of each array."""

RECIPE = ("start", "length", "bases", "removed", "sections", "pad", "picks", "count", "target", "place")
"""The words of each output of a `Readout`."""
