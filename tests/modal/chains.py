"""Chains of masses and springs, and their modes by a dense solver that shares nothing with hvf."""

import numpy as np
from scipy import linalg, sparse


def chain(springs):
    """The stiffness of springs in a row, of which the first stands on the ground."""
    drift = np.eye(len(springs)) - np.eye(len(springs), k=-1)
    return drift.T @ np.diag(springs) @ drift


def modes_of(stiffness, mass):
    """In Hz, with the shapes as columns. DOFs with no mass are condensed out."""
    kept = np.diag(mass) > 0
    lift = np.eye(len(mass))[:, kept]
    lift[~kept] = -np.linalg.solve(stiffness[~kept][:, ~kept], stiffness[~kept][:, kept])
    squared, shapes = linalg.eigh(lift.T @ stiffness @ lift, lift.T @ mass @ lift)
    return np.sqrt(np.abs(squared)) / (2 * np.pi), lift @ shapes


def save(folder, **matrices):
    for name, matrix in matrices.items():
        sparse.save_npz(folder / f"{name}.npz", sparse.csr_array(matrix))


def predicted(model_class, **values):
    """Each channel's prediction for one set."""
    sets = {name: np.array([float(value)]) for name, value in values.items()}
    return [part[0] for part in model_class.problem.simulate(sets, 1, 5).predicted]
