"""Equations to vectorised machine code: Runge-Kutta steps with one parameter set per lane."""

from hvf.kernel.drives import Drive
from hvf.kernel.integration import integrate, slopes
from hvf.kernel.interpreter import interpret
from hvf.kernel.readout import Filter, Finish, Readout
from hvf.kernel.roots import guard_roots
from hvf.kernel.stepper import Stepper
from hvf.kernel.system import Input, Method, State, System, needed, substituted
from hvf.kernel.timeline import Timeline

__all__ = [
    "Drive",
    "Filter",
    "Finish",
    "Input",
    "Method",
    "Readout",
    "State",
    "Stepper",
    "System",
    "Timeline",
    "guard_roots",
    "integrate",
    "interpret",
    "needed",
    "slopes",
    "substituted",
]
