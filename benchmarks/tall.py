"""Tall shear buildings, with a stiffness and a measured drift for each storey: their records, and peers for them."""

import json

import numpy as np
from common import SHARED
from scipy import signal
from scipy.special import ndtri

SHAKEN = SHARED / "cases/spaces/shaken.yaml"
SHAKEN_EVIDENCE = 169501.377
"""From the acceptance case, by importance sampling on an exact recursion."""
DT, SIGMA, RATIO, MODES = 0.02, 5e-5, 0.02, (0, 4)
SPREAD = np.sqrt(np.log1p(0.1**2))
CENTRE = np.log(1000) - SPREAD**2 / 2
SUBSTEPS = 4
"""Runge-Kutta steps to a sample, as hvf finds that it needs."""


def write_study(folder, storeys, samples=400):
    """One like `SHAKEN`, with a record simulated by SciPy."""
    rng = np.random.default_rng(storeys)
    drifts = np.eye(storeys) - np.eye(storeys, k=-1)
    stiffness = drifts.T @ np.diag(np.exp(CENTRE + SPREAD * rng.standard_normal(storeys))) @ drifts
    first, second = np.sqrt(np.linalg.eigvalsh(stiffness)[list(MODES)])
    zero, one = np.zeros((storeys, storeys)), np.eye(storeys)
    damping = 2 * RATIO * (first * second * one + stiffness) / (first + second)
    loads = np.repeat([[0.0], [-1.0]], storeys, axis=0)
    system = np.block([[zero, one], [-stiffness, -damping]]), loads, np.hstack([drifts, zero]), zero[:, :1]
    ground = rng.standard_normal(samples)
    response = signal.lsim(system, ground, DT * np.arange(samples))[1]
    np.save(folder / "record.npy", np.column_stack([ground, response + SIGMA * rng.standard_normal(response.shape)]))
    floors = range(1, storeys + 1)
    inputs = {"ag": {"column": 1, "unit": "m/s^2", "interpolation": "linear"}}
    outputs = {f"d{i}": {"column": i + 1} for i in floors}
    below = {i: f" - displacement(floor{i - 1})" if i > 1 else "" for i in floors}
    study = {
        "data": {"shake": {"file": "record.npy", "dt": DT, "inputs": inputs, "outputs": outputs}},
        "noise": {name: {"sigma": SIGMA} for name in outputs},
        "parameters": {f"k{i}": {"lognormal": {"mean": 1000, "sd": 100}} for i in floors},
        "model": {
            "kind": "structure",
            "storeys": {"count": storeys, "mass": 1, "k": [f"k{i}" for i in floors]},
            "rayleigh": {"ratio": RATIO, "modes": [mode + 1 for mode in MODES]},
            "ground_acceleration": "ag",
            "outputs": {f"d{i}": f"displacement(floor{i}){below[i]}" for i in floors},
        },
    }
    (folder / "study.yaml").write_text(json.dumps(study))
    return folder / "study.yaml"


def shaken_record():
    table = np.loadtxt(SHAKEN.with_suffix(".csv"), delimiter=",", skiprows=1)
    return table[:, 0].copy(), table[:, 1:] / 1000


def nautilus():
    """At its defaults, on a numba simulator."""
    from nautilus import Sampler
    from numba import njit
    from scipy.linalg import eigvalsh_tridiagonal

    ground, measured = shaken_record()

    @njit(fastmath=True)
    def accelerations(x, v, ag, k, alpha, beta, out):
        above = 0.0
        for i in range(len(k) - 1, -1, -1):
            force = k[i] * (x[i] + beta * v[i] - (x[i - 1] + beta * v[i - 1] if i else 0.0))
            out[i] = above - force - alpha * v[i] - ag
            above = force

    @njit(fastmath=True)
    def squared_error(k, alpha, beta, ground, measured):
        x, v, xs, vs, a, dx, dv = np.zeros((7, len(k)))
        h, total = DT / SUBSTEPS, np.sum(measured[0] ** 2)
        for sample in range(len(ground) - 1):
            slope = (ground[sample + 1] - ground[sample]) / SUBSTEPS
            for step in range(SUBSTEPS):
                xs[:], vs[:], dx[:], dv[:] = x, v, 0.0, 0.0
                for share, weight, ahead in ((0.0, 1.0, 0.5), (0.5, 2.0, 0.5), (0.5, 2.0, 1.0), (1.0, 1.0, 0.0)):
                    accelerations(xs, vs, ground[sample] + (step + share) * slope, k, alpha, beta, a)
                    for i in range(len(k)):
                        dx[i] += weight * vs[i]
                        dv[i] += weight * a[i]
                        xs[i], vs[i] = x[i] + ahead * h * vs[i], v[i] + ahead * h * a[i]
                for i in range(len(k)):
                    x[i] += h / 6 * dx[i]
                    v[i] += h / 6 * dv[i]
            for i in range(len(k)):
                total += (x[i] - (x[i - 1] if i else 0.0) - measured[sample + 1, i]) ** 2
        return total

    def likelihood(k):
        first, second = np.sqrt(eigvalsh_tridiagonal(k + np.append(k[1:], 0), -k[1:])[list(MODES)])
        beta = 2 * RATIO / (first + second)
        total = squared_error(k, beta * first * second, beta, ground, measured)
        return -0.5 * total / SIGMA**2 - measured.size * np.log(SIGMA * np.sqrt(2 * np.pi))

    sampler = Sampler(lambda u: np.exp(CENTRE + SPREAD * ndtri(u)), likelihood, measured.shape[1], seed=0)
    sampler.run()
    print(f"log evidence {sampler.log_z - SHAKEN_EVIDENCE:+.2f} off")


def nuts():
    """One chain of 1,000 draws after 1,000 to warm up, from the priors' medians. It gives no evidence."""
    import jax
    import jax.numpy as jnp
    import numpyro
    from numpyro import distributions, infer

    numpyro.enable_x64()
    ground, measured = shaken_record()
    storeys, h = measured.shape[1], DT / SUBSTEPS
    fine = np.interp(np.arange(0, len(ground) - 1 + 1e-9, 0.5 / SUBSTEPS), np.arange(len(ground)), ground)
    loads = np.column_stack([fine[:-1:2], fine[1::2], fine[2::2]])

    def model():
        k = jnp.exp(CENTRE + SPREAD * numpyro.sample("z", distributions.Normal(jnp.zeros(storeys))))
        stiffness = jnp.diag(k + jnp.append(k[1:], 0)) - jnp.diag(k[1:], 1) - jnp.diag(k[1:], -1)
        first, second = jnp.sqrt(jnp.linalg.eigvalsh(stiffness)[jnp.array(MODES)])
        beta = 2 * RATIO / (first + second)

        def rates(y, ag):
            forces = k * jnp.diff(y[0] + beta * y[1], prepend=0.0)
            return jnp.stack([y[1], jnp.diff(forces, append=0.0) - beta * first * second * y[1] - ag])

        def step(y, ag):
            a = rates(y, ag[0])
            b = rates(y + h / 2 * a, ag[1])
            c = rates(y + h / 2 * b, ag[1])
            y = y + h / 6 * (a + 2 * (b + c) + rates(y + h * c, ag[2]))
            return y, y[0]

        x = jax.lax.scan(step, jnp.zeros((2, storeys)), loads)[1][SUBSTEPS - 1 :: SUBSTEPS]
        numpyro.sample("drifts", distributions.Normal(jnp.diff(x, prepend=0.0), SIGMA), obs=measured[1:])

    chain = infer.MCMC(
        infer.NUTS(model, init_strategy=infer.init_to_median), num_warmup=1000, num_samples=1000, progress_bar=False
    )
    chain.run(jax.random.PRNGKey(0), extra_fields=("num_steps",))
    print(f"no evidence; {int(chain.get_extra_fields()['num_steps'].sum()):,} gradients after the warm-up")
