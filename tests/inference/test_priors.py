import numpy as np
import pytest
from scipy import stats

from hvf.inference.distributions import Gamma, LogNormal, LogUniform, Normal, Uniform
from hvf.inference.priors import Parameter, Prior

PAIRS = [
    (Normal(2, 3), stats.norm(2, 3)),
    (Normal(2, 3, 0, 5), stats.truncnorm(-2 / 3, 1, 2, 3)),
    (Normal(0, 1, low=12), stats.truncnorm(12, np.inf)),
    (LogNormal(25, 10), stats.lognorm(np.sqrt(np.log(1.16)), scale=25 / np.sqrt(1.16))),
    (Uniform(-1, 4), stats.uniform(-1, 5)),
    (LogUniform(0.1, 50), stats.loguniform(0.1, 50)),
    (Gamma(6, 2), stats.gamma(9, scale=2 / 3)),
]
Z = np.linspace(-4, 4, 17)


@pytest.mark.parametrize(("ours", "theirs"), PAIRS)
def test_quantiles_and_densities_agree_with_scipy(ours, theirs):
    x = ours.transform(Z)
    assert x == pytest.approx(theirs.ppf(stats.norm.cdf(Z)), rel=1e-8)
    assert np.ptp(ours.log_kernel(x) - theirs.logpdf(x)) < 1e-8
    assert Parameter("a", ours).standardise(x) == pytest.approx(Z, abs=1e-6)


def test_priors_of_one_kind_each_keep_their_own_numbers_and_a_given_value_stays():
    others = [
        (LogNormal(2, 2), stats.lognorm(np.sqrt(np.log(2)), scale=np.sqrt(2))),
        (Uniform(7, 9), stats.uniform(7, 2)),
        (LogUniform(3, 4), stats.loguniform(3, 4)),
        (Gamma(1, 0.5), stats.gamma(4, scale=0.25)),
    ]
    ours, theirs = zip(*PAIRS, *others, strict=True)
    prior = Prior(tuple(Parameter(f"x{k}", each) for k, each in enumerate(ours)))
    z = np.random.default_rng(0).standard_normal((5, len(prior)))
    expected = np.column_stack([each.ppf(stats.norm.cdf(column)) for each, column in zip(theirs, z.T, strict=True)])
    assert prior.matrix(z) == pytest.approx(expected, rel=1e-8)
    assert prior.transform(z, {"x4": np.zeros(5)})["x4"].tolist() == [0] * 5


@pytest.mark.parametrize("distribution", [Normal(0, 1, low=-1), Gamma(6, 2), LogNormal(1, 1), Uniform(-1, 0)])
def test_the_far_tail_does_not_round_off(distribution):
    x = distribution.transform(np.array([9.0, 10.0, 11.0]))
    assert np.isfinite(x).all() and (np.diff(x) > 0).all()


def test_a_refitted_lognormal_is_the_maximum_likelihood_lognormal():
    prior = Prior((Parameter("k", LogNormal(25, 2.5)),))
    survivors = np.random.default_rng(0).normal(-0.5, 0.6, (500, 1))
    shape, _, scale = stats.lognorm.fit(prior.transform(survivors)["k"], floc=0)
    fitted, refitted = stats.lognorm(shape, scale=scale), prior.refitted(survivors)
    x = refitted.transform(Z[:, None])["k"]
    assert x == pytest.approx(fitted.ppf(stats.norm.cdf(Z)))
    assert np.ptp(refitted.log_kernels(Z[:, None])[:, 0] - fitted.logpdf(x)) < 1e-8
