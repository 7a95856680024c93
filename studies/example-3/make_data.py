"""Build a stand-in for the paper's Example III with scikit-fem, and simulate its measured modes.

The authors' finite element model and mode shapes are not public. This frame has their building's size and mass, and
nothing else of it. Run with no arguments for the coarse mesh, or with --full FOLDER for over 80,000 DOFs.
"""

import argparse
import itertools
import shutil
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, eigsh, splu
from skfem import Basis, BilinearForm, ElementHex1, ElementVector, LinearForm, MeshHex

HERE = Path(__file__).parent
LENGTH, WIDTH, HEIGHT, TOTAL_MASS = 14.0, 10.0, 15.0, 676.6e3
COLUMN, DEPTH, DENSITY, POISSON = 0.5, 0.8, 2400.0, 0.2
SLAB_MODULUS = 1e9
"""A slab is smeared over the beams' depth, and so is soft. It carries the mass that the frame leaves over."""
ISOLATORS = (12.8e6, 13.4e6, 4e10)
"""In N/m along x, y and z, summed over the nine columns."""
TRUTH = {"beam_1": 27e9, "beam_x": 31e9, "beam_y": 19e9, "column_123": 22e9, "column_4": 22e9}
"""A model of class M3: all columns alike."""
TABLE_13 = (0.6853, 0.6975, 0.7095, 4.7812, 5.1749, 6.1199)
FREQUENCY_NOISE, SHAPE_NOISE = 0.02, 0.05
COARSE, FULL = (1, 3), (2, 19)
"""Elements across a member, and along a span."""


def edges(total, members, thickness, across, along):
    """Grid lines, and each cell's band: even for a member, odd for the span after it."""
    starts = np.linspace(0, total - thickness, members)
    ends = np.column_stack([starts, starts + thickness]).ravel()
    counts = [along if band % 2 else across for band in range(len(ends) - 1)]
    lines = [np.linspace(ends[band], ends[band + 1], count + 1)[:-1] for band, count in enumerate(counts)]
    return np.append(np.concatenate(lines), total), ends


def part_at(x, y, z):
    """The part in each band of the grid, or None for air. The top storey is set back to one bay."""
    if z > 6 and x > 2:
        return None
    if x % 2 == y % 2 == 0:
        return "column_4" if z > 6 else "column_123"
    if z % 2:
        return None
    if x % 2 and y % 2:
        return "slab"
    return "beam_1" if z == 0 else "beam_x" if x % 2 else "beam_y"


def frame(across, along):
    """The mesh, the name of each element's part, and the edges of the bands along x, y and z."""
    sizes = ((LENGTH, 3, COLUMN), (WIDTH, 3, COLUMN), (HEIGHT, 5, DEPTH))
    lines, ends = zip(*(edges(*size, across, along) for size in sizes), strict=True)
    box = MeshHex.init_tensor(*lines)
    centres = box.p[:, box.t].mean(axis=1)
    bands = [np.searchsorted(end, centre) - 1 for end, centre in zip(ends, centres, strict=True)]
    parts = np.array([part_at(*band) or "" for band in zip(*bands, strict=True)])
    return box.restrict(np.flatnonzero(parts != "")), parts[parts != ""], ends


def unit_stiffness(mesh, elements):
    """For a modulus of 1 Pa. Each shear strain is averaged in its own plane, or long bricks would lock in bending."""
    shear, lame = 1 / (2 + 2 * POISSON), POISSON / (1 + POISSON) / (1 - 2 * POISSON)
    gauss = 0.5 + np.array([-0.5, 0.5]) / np.sqrt(3)

    def integral(form, axes):
        points = np.array(list(itertools.product(*(gauss if axis in axes else [0.5] for axis in range(3))))).T
        rule = points, np.full(points.shape[1], 1 / points.shape[1])
        return BilinearForm(form).assemble(
            Basis(mesh, ElementVector(ElementHex1()), elements=elements, quadrature=rule)
        )

    def stretching(u, v, _):
        own = sum(u.grad[i, i] * v.grad[i, i] for i in range(3))
        return 2 * shear * own + lame * np.trace(u.grad) * np.trace(v.grad)

    def shearing(i, j):
        return lambda u, v, _: shear * (u.grad[i, j] + u.grad[j, i]) * (v.grad[i, j] + v.grad[j, i])

    # The mesh's own axes need not be the reference brick's.
    corner = mesh.p[:, mesh.t[:, 0]]
    local = np.abs(np.linalg.lstsq(ElementHex1.doflocs - 0.5, (corner.T - corner.mean(axis=1)), rcond=None)[0]).argmax(
        0
    )
    shears = (integral(shearing(i, j), [local[3 - i - j]]) for i, j in ((0, 1), (0, 2), (1, 2)))
    matrix = sum(shears, integral(stretching, [0, 1, 2])).tocsr()
    matrix = (matrix + matrix.T) / 2
    matrix.data[np.abs(matrix.data) < 1e-12 * matrix.data.max()] = 0
    matrix.eliminate_zeros()
    return matrix


def lumped_mass(mesh, parts):
    def volumes(chosen):
        return LinearForm(lambda v, _: v).assemble(
            Basis(mesh, ElementHex1(), elements=np.flatnonzero(chosen), intorder=2)
        )

    concrete, slabs = DENSITY * volumes(parts != "slab"), volumes(parts == "slab")
    return sparse.diags_array(np.repeat(concrete + slabs * (TOTAL_MASS - concrete.sum()) / slabs.sum(), 3)).tocsr()


def isolators(mesh, ends):
    """Springs under the columns. The inner ones are stiffer, which brings the twist near the two sways."""
    springs, shares = np.zeros((mesh.nvertices, 3)), np.array([1, 2.4, 1]) / 4.4
    for i, j in itertools.product(range(3), repeat=2):
        inside = [np.abs(mesh.p[a] - ends[a][2 * k] - COLUMN / 2) < COLUMN / 2 + 1e-9 for a, k in enumerate((i, j))]
        under = inside[0] & inside[1] & (mesh.p[2] == 0)
        springs[under] = np.array(ISOLATORS) * shares[i] * shares[j] / under.sum()
    return sparse.diags_array(springs.ravel()).tocsr()


def sensors(mesh, ends):
    """Three directions at three corners of each floor and at two of the roof: 42 DOFs, counted from 0."""
    levels = ends[2][1::2]
    places = [(x, y, z) for z in levels[:-1] for x, y in ((0, 0), (LENGTH, 0), (0, WIDTH))]
    places += [(0, 0, HEIGHT), (0, WIDTH, HEIGHT)]
    nodes = [np.linalg.norm(mesh.p.T - place, axis=1).argmin() for place in places]
    return (3 * np.array(nodes)[:, None] + np.arange(3)).ravel()


def true_modes(matrices):
    stiffness = sum((modulus * matrices[name] for name, modulus in TRUTH.items()), matrices["fixed"]).tocsc()
    factors = splu(stiffness, "MMD_AT_PLUS_A", 0.0, options={"SymmetricMode": True})
    inverse = LinearOperator(stiffness.shape, factors.solve, dtype=float)
    squared, shapes = eigsh(stiffness, 6, matrices["mass"], 0.0, v0=np.ones(stiffness.shape[0]), OPinv=inverse)
    order = np.argsort(squared)
    return np.sqrt(squared[order]) / (2 * np.pi), shapes[:, order]


def build(folder, across, along):
    mesh, parts, ends = frame(across, along)
    matrices = {name: unit_stiffness(mesh, np.flatnonzero(parts == name)) for name in (*TRUTH, "slab")}
    matrices |= {"fixed": SLAB_MODULUS * matrices.pop("slab") + isolators(mesh, ends), "mass": lumped_mass(mesh, parts)}
    folder.mkdir(parents=True, exist_ok=True)
    for name, matrix in matrices.items():
        sparse.save_npz(folder / f"{name}.npz", sparse.csr_array(matrix))
    exact, shapes = true_modes(matrices)
    dofs, rng = sensors(mesh, ends), np.random.default_rng(0)
    shapes = shapes[dofs] / shapes[dofs][np.abs(shapes[dofs]).argmax(axis=0), range(6)]
    shapes += SHAPE_NOISE * rng.standard_normal(shapes.shape)
    measured = exact + FREQUENCY_NOISE * rng.standard_normal(6)
    label = "# Simulated from a stand-in model by make_data.py. Not measured.\n"
    np.savetxt(folder / "frequencies.csv", measured, "%.4f", header=label + "frequency (Hz)", comments="")
    header = label + ",".join(["dof", *(f"mode{k}" for k in range(1, 7))])
    table = np.column_stack([dofs + 1, shapes])
    np.savetxt(folder / "shapes.csv", table, ["%d"] + ["%.4f"] * 6, ",", header=header, comments="")
    print(f"Stand-in: {3 * mesh.nvertices:,} DOFs, {matrices['mass'].sum() / 3e3:.1f} t. Frequencies in Hz:")
    print("Mode  Table 13  Stand-in  With noise")
    for mode, row in enumerate(zip(TABLE_13, exact, measured, strict=True), 1):
        print(f"{mode:4}" + "".join(f"{value:10.4f}" for value in row))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", type=Path, metavar="FOLDER", help="write the full-size study into this folder")
    if (full := parser.parse_args().full) is None:
        build(HERE, *COARSE)
    else:
        build(full, *FULL)
        if full.resolve() != HERE.resolve():
            shutil.copy(HERE / "study.yaml", full)
