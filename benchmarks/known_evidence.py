"""Problems whose evidence is known from a closed form or a one-dimensional integral."""

import json

import numpy as np
from scipy import integrate, special, stats

NORMAL = {"normal": {"mean": 0, "sd": 1}}


def uniform(low, high):
    return {"uniform": {"low": low, "high": high}}


def study(parameters, outputs, inputs=None):
    """``outputs`` lists (expression, data, sigma)."""
    record = {"outputs": {f"y{k}": {"values": np.atleast_1d(data).tolist()} for k, (_, data, _) in enumerate(outputs)}}
    if inputs:
        record["inputs"] = {name: {"values": values.tolist()} for name, values in inputs.items()}
    return json.dumps(
        {
            "data": {"test": record},
            "noise": {f"y{k}": {"sigma": sigma} for k, (_, _, sigma) in enumerate(outputs)},
            "parameters": parameters,
            "model": {"kind": "equations", "outputs": {f"y{k}": output[0] for k, output in enumerate(outputs)}},
            "select": {"classes": "all"},
        }
    )


def log_mean(density, model, datum, sigma, low, high):
    """ln ∫ density(a) N(datum; model(a), sigma) da, by the trapezoid rule on a fine grid."""
    a = np.linspace(low, high, 2_000_001)
    return np.log(integrate.trapezoid(density(a) * stats.norm.pdf(datum, model(a), sigma), a))


def regression(count, dimension, sigma):
    rng = np.random.default_rng(dimension)
    x = rng.standard_normal((count, dimension)) + 1
    y = x @ rng.standard_normal(dimension) + sigma * rng.standard_normal(count)
    formula = " + ".join(f"a{k} * x{k}" for k in range(dimension))
    text = study(
        {f"a{k}": NORMAL for k in range(dimension)}, [(formula, y, sigma)], {f"x{k}": x[:, k] for k in range(dimension)}
    )
    return text, stats.multivariate_normal(cov=x @ x.T + sigma**2 * np.eye(count)).logpdf(y)


def peaks(dimension):
    text = study(
        {f"a{k}": {"normal": {"mean": 0.5, "sd": 2}} for k in range(dimension)},
        [(f"a{k}^2", 2.0, 0.03) for k in range(dimension)],
    )
    return text, dimension * log_mean(stats.norm(0.5, 2).pdf, np.square, 2.0, 0.03, -3, 3)


def sphere(dimension, sigma):
    text = study(
        {f"a{k}": NORMAL for k in range(dimension)}, [(" + ".join(f"a{k}^2" for k in range(dimension)), 3.0, sigma)]
    )
    return text, log_mean(stats.chi2(dimension).pdf, lambda r: r, 3.0, sigma, 1, 5)


def product(factors, sigma):
    """Of uniform(0, 1) factors, whose density is (−ln p)^(n−1) / (n−1)!."""
    text = study(
        {f"a{k}": uniform(0, 1) for k in range(factors)}, [(" * ".join(f"a{k}" for k in range(factors)), 0.1, sigma)]
    )
    return text, log_mean(
        lambda p: (-np.log(p)) ** (factors - 1) / special.gamma(factors), lambda p: p, 0.1, sigma, 0.01, 0.5
    )


def needle():
    """A frequency, from a long record: the right peak holds a thousandth of the prior, among hundreds of others."""
    t = np.linspace(0, 60, 1200)
    y = np.sin(17.3 * t) + 0.7 * np.random.default_rng(1).standard_normal(len(t))
    w = np.linspace(17.29, 17.31, 2001)
    basis = np.sin(w[:, None] * t)
    energy, overlap = np.sum(basis**2, axis=1) / 0.49, basis @ y / 0.49
    log_z = stats.norm.logpdf(y, 0, 0.7).sum() + overlap**2 / (2 * (1 + energy)) - np.log1p(energy) / 2
    exact = special.logsumexp(log_z) + np.log((w[1] - w[0]) / 49)
    return study({"w": uniform(1, 50), "a": NORMAL}, [("a * sin(w * x)", y, 0.7)], {"x": t}), exact


def spike():
    """A broad peak, and a far narrower one that holds more of the evidence."""
    text = study({"a": uniform(-10, 10)}, [("min(sqrt((a + 4)^2 + 16), 150 * abs(a - 6))", 0.0, 1.0)])
    model = lambda a: np.minimum(np.hypot(a + 4, 4), 150 * np.abs(a - 6))  # noqa: E731
    return text, log_mean(lambda a: 0.05, model, 0.0, 1.0, -10, 10)


def funnel():
    """One datum, with its noise inferred."""
    text = study({"a": NORMAL, "s": {"loguniform": {"low": 0.001, "high": 10}}}, [("a", 0.5, "s")])
    value = integrate.quad(lambda u: stats.norm.pdf(0.5, 0, np.hypot(1, np.exp(u))), np.log(0.001), np.log(10))[0]
    return text, np.log(value / np.log(1e4))


def problems():
    one = lambda a: 1.0  # noqa: E731
    return {
        "regression, 3 parameters": regression(30, 3, 0.1),
        "regression, 20 parameters": regression(60, 20, 0.1),
        "4 peaks": peaks(2),
        "32 peaks in 5 dimensions": peaks(5),
        "egg box": (
            study({"a": uniform(0, 20), "b": uniform(0, 20)}, [("sin(a)", 0.5, 0.02), ("sin(b)", 0.5, 0.02)]),
            2 * log_mean(lambda a: 0.05, np.sin, 0.5, 0.02, 0, 20),
        ),
        "needle": needle(),
        "spike beside a hill": spike(),
        "thin ridge": product(2, 0.0005),
        "thin sheet": product(3, 0.001),
        "ring": sphere(2, 0.02),
        "shell in 5 dimensions": sphere(5, 0.1),
        "funnel": funnel(),
        "plateau": (
            study({"a": uniform(0, 1)}, [("min(a, 0.01)", 0.005, 0.001)]),
            log_mean(one, lambda a: np.minimum(a, 0.01), 0.005, 0.001, 0, 1),
        ),
        "far tail": (study({"a": NORMAL}, [("a", 25.0, 0.1)]), stats.norm.logpdf(25, 0, np.hypot(1, 0.1))),
        "corner of the prior": (
            study({"a": uniform(0, 1), "b": uniform(0, 1)}, [("a", 1.1, 0.02), ("b", -0.05, 0.02)]),
            stats.norm.logcdf(-5) + stats.norm.logcdf(-2.5),
        ),
        "98% failing": (
            study({"a": uniform(0, 1)}, [("sqrt(0.02 - a)", 0.02, 0.02)]),
            log_mean(one, lambda a: np.sqrt(np.abs(0.02 - a)), 0.02, 0.02, 0, 0.02),
        ),
    }
