import numpy as np
import pytest
from scipy import linalg, signal, stats

from tests.modal.chains import predicted

DT, COUNT = 0.05, 96


def study(values, quantity="displacement", excitation="common"):
    return f"""
        data: {{ambient: {{dt: {DT}, outputs: {{y: {{values: {values.tolist()}}}}}, spectrum: {{band: [0, 10 Hz]}}}}}}
        noise: {{y: {{sigma: 0.01}}}}
        parameters: {{w: {{lognormal: {{mean: 9 rad/s, sd: 1 rad/s}}}}}}
        model:
          kind: modal
          intensity: 3
          excitation: {excitation}
          outputs: {{y: {quantity}}}
          modes: [{{frequency: w, damping: 2%}}, {{frequency: 4 Hz, damping: 10%, participation: -2}}]
    """


NOISE = np.random.default_rng(0).standard_normal(COUNT)
OMEGA, ZETA, SHARES = np.array([9, 8 * np.pi]), np.array([0.02, 0.1]), np.array([1.0, -2])
RATES = np.block([[np.zeros((2, 2)), np.eye(2)], [-np.diag(OMEGA**2), -np.diag(2 * ZETA * OMEGA)]])


@pytest.mark.parametrize("excitation", ["common", "independent"])
@pytest.mark.parametrize("quantity", ["displacement", "velocity", "absolute_acceleration"])
def test_the_expected_periodogram_is_that_of_the_samples_covariance(load, quantity, excitation):
    push = np.vstack([np.zeros((2, 2)), np.eye(2)]) @ (np.ones((2, 1)) if excitation == "common" else np.eye(2))
    steady = linalg.solve_continuous_lyapunov(RATES, -1.5 * push @ push.T)
    row = SHARES @ {"displacement": np.eye(4)[:2], "velocity": np.eye(4)[2:]}.get(quantity, RATES[2:])
    lags = [row @ linalg.expm(RATES * DT * lag) @ steady @ row for lag in range(COUNT)]
    waves = linalg.dft(COUNT)[1 : COUNT // 2]
    covariance = linalg.toeplitz(lags) + 1e-4 * np.eye(COUNT)
    exact = 2 * DT / COUNT * np.diag(waves @ covariance @ waves.conj().T).real
    simulator = load(study(NOISE, quantity, excitation)).classes[0].problem.forward.simulators[0]
    aliased = simulator.run({"w": np.array([9.0])}, 1, 0).outputs["aliased"][0]
    assert aliased + 2 * DT * 1e-4 == pytest.approx(exact, rel=1e-8)


@pytest.mark.parametrize("excitation", ["common", "independent"])
def test_a_long_fast_record_of_forced_acceleration_has_the_density_of_theory(load, excitation):
    text = study(np.resize(NOISE, 8191), "relative_acceleration", excitation).replace("2%", "30%")
    model_class = load(text, "data.ambient.dt=0.005", "noise.y.sigma=1e-9").classes[0]
    s = 2j * np.pi * model_class.problem.channels[0].axis[:, None]
    each = SHARES * s**2 / (s**2 + 2 * np.array([0.3, 0.1]) * OMEGA * s + OMEGA**2)
    exact = 3 * (np.abs(each.sum(axis=1)) ** 2 if excitation == "common" else (np.abs(each) ** 2).sum(axis=1))
    assert predicted(model_class, w=9)[0] == pytest.approx(exact, abs=0.02 * exact.max())


def test_the_likelihood_is_whittles_and_the_errors_keep_their_tail_probability(load):
    problem = load(study(NOISE / 20)).classes[0].problem
    batch = problem.simulate({"w": np.array([9.0])}, 1, 0)
    ordinates, expected = signal.periodogram(NOISE / 20, 1 / DT)[1][1:-1], batch.predicted[0][0]
    assert problem.channels[0].measured == pytest.approx(ordinates)
    assert problem.score(batch).log_likelihood()[0] == pytest.approx(stats.expon.logpdf(ordinates, 0, expected).sum())
    assert stats.norm.logsf(problem.whiten(batch)[0][0][0]) == pytest.approx(-ordinates / expected)


def test_the_evidence_counts_the_modes_and_white_noise_has_none(solve):
    rng, fine = np.random.default_rng(1), 10
    force = rng.standard_normal(1200 * fine) * np.sqrt(1.5 * fine / DT)
    system = RATES, np.array([[0.0], [0], [1], [1]]), (SHARES @ np.eye(4)[2:])[None], np.zeros((1, 1))
    values = signal.lsim(system, force, np.arange(len(force)) * DT / fine, interp=False)[1][400 * fine :: fine]
    settings = "classes={one: {model: {count: 1}}, two: {}}", "select.method=importance", "falsify.draws=200"
    result = solve(study(values + 0.01 * rng.standard_normal(800), "velocity"), *settings)
    assert result["validated"] == ["two"]
    assert result["classes"]["two"]["parameters"]["w"]["mean"] == pytest.approx(9, rel=0.02)
    white = solve(study(rng.standard_normal(800)), "noise.y.sigma=1", *settings[1:])
    assert white["classes"]["model"]["reason"] == "no_better_than_constant"


@pytest.mark.parametrize(
    "setting, words",
    [
        ("data.ambient.spectrum.band=[1, 11]", "half the sampling rate, 10 Hz"),
        ("data.ambient.spectrum.band=[1, 2]", "5 lines"),
        ("data.ambient.outputs.y.values.9=nan", "no gaps"),
        ("data.ambient.band=[1, 5]", "Remove `band`"),
        ("data.ambient.spectrum=null", "no time history"),
        ("noise.y.family=laplace", "white Gaussian"),
        ("model.count=3", "Only 2 modes"),
        ("model.modes.1.frequency=w / (2 * pi)", "unit is unclear"),
        ("model.modes.1.damping=2", "under 1"),
        ("model.outputs.y=acceleration", "if the ground shakes"),
    ],
)
def test_bad_spectra_are_refused(faults, setting, words):
    (fault,) = faults(study(NOISE), setting)
    assert words in fault.message


def test_correlated_forces_give_the_periodogram_of_their_covariance(load):
    push = np.vstack([np.zeros((2, 2)), np.eye(2)])
    steady = linalg.solve_continuous_lyapunov(RATES, -1.5 * push @ [[1, -0.7], [-0.7, 1]] @ push.T)
    row, waves = SHARES @ np.eye(4)[:2], linalg.dft(COUNT)[1 : COUNT // 2]
    covariance = linalg.toeplitz([row @ linalg.expm(RATES * DT * lag) @ steady @ row for lag in range(COUNT)])
    loaded = load(study(NOISE, excitation="independent"), "model.modes.2.coherence=[-0.7]")
    aliased = loaded.classes[0].problem.forward.simulators[0].run({"w": np.array([9.0])}, 1, 0).outputs["aliased"][0]
    assert aliased == pytest.approx(2 * DT / COUNT * np.diag(waves @ covariance @ waves.conj().T).real, rel=1e-8)


@pytest.mark.parametrize("filtered", [True, False])
def test_neither_a_filter_nor_its_absence_nor_a_drift_biases_the_periodogram(load, filtered):
    rng, fine, count = np.random.default_rng(2), 16, 4000
    s = 2j * np.pi * np.fft.rfftfreq(2 * count * fine, DT / fine)[:, None]
    lines = np.fft.rfft(rng.standard_normal(2 * count * fine) * np.sqrt(1.5 * fine / DT))
    lines *= (SHARES * s / (s**2 + 2 * ZETA * OMEGA * s + OMEGA**2)).sum(axis=1)
    lines[count:] *= not filtered
    values = np.fft.irfft(lines)[::fine][:count] + 0.01 * rng.standard_normal(count)
    values += 50 * values.std() * np.cos(np.linspace(0, 4, count))
    model_class = load(study(values, "velocity"), "data.ambient.spectrum.band=[0.3, 9.5]").classes[0]
    ratios = model_class.problem.channels[0].measured / predicted(model_class, w=9)[0]
    assert [part.mean() for part in np.array_split(ratios, 4)] == pytest.approx([1] * 4, abs=0.15)


def test_a_filtered_record_of_forced_modes_with_opposite_signs_has_the_density_of_theory(load):
    rng, count = np.random.default_rng(3), 20_000
    s = 2j * np.pi * np.fft.rfftfreq(count, DT)[:, None]
    response = ([1, -0.5] * s**2 / (s**2 + 2 * ZETA * OMEGA * s + OMEGA**2)).sum(axis=1)
    force = np.fft.rfft(rng.standard_normal(count) * np.sqrt(1.5 / DT))
    values = np.fft.irfft(force * response) + 0.01 * rng.standard_normal(count)
    text = study(values.round(5), "relative_acceleration").replace("participation: -2", "participation: -0.5")
    model_class = load(text, "data.ambient.spectrum.band=[0.1, 6]").classes[0]
    problem = model_class.problem
    exact = 3 * np.abs(response[problem.channels[0].ordinal]) ** 2 + 2 * DT * 1e-4
    expected = predicted(model_class, w=9)[0]
    assert expected.min() > 0
    assert expected == pytest.approx(exact, rel=0.1, abs=0.03)  # but for the leakage
    assert np.isfinite(problem.score(problem.simulate({"w": np.array([9.0])}, 1, 0)).log_likelihood()[0])


def clean_record(seed, count, power=0, third=0.0):
    """Cut from a longer one, with noise at 1e-4. ``third`` is the participation of a further mode, at 6.5 Hz."""
    rng = np.random.default_rng(seed)
    s = 2j * np.pi * np.fft.rfftfreq(4 * count, DT)[:, None]
    omega, zeta = np.append(OMEGA, 13 * np.pi), np.append(ZETA, 0.01)
    response = (np.append(SHARES, third) * s**power / (s**2 + 2 * zeta * omega * s + omega**2)).sum(axis=1)
    force = np.fft.rfft(rng.standard_normal(4 * count) * np.sqrt(1.5 / DT))
    return np.fft.irfft(force * response)[:count] + 1e-4 * rng.standard_normal(count)


CLEAN = "noise.y.sigma=1e-4", "data.ambient.spectrum.band=[0.1, 7.5]", "falsify.draws=200"


@pytest.mark.parametrize(("quantity", "power"), [("displacement", 0), ("relative_acceleration", 2)])
def test_the_quiet_lines_of_a_clean_record_do_not_err_together(load, quantity, power):
    """The mean of 100 independent exponentials has an sd of 0.1."""
    means = []
    for seed in range(6):
        model_class = load(study(clean_record(seed, 2000, power), quantity), *CLEAN).classes[0]
        ratios = model_class.problem.channels[0].measured / predicted(model_class, w=9)[0]
        means += [ratios[:100].mean(), ratios[-100:].mean()]
    assert means == pytest.approx([1] * 12, abs=0.3)


def test_a_faint_mode_shows_through_the_leakage_of_a_strong_one(solve):
    assert solve(study(clean_record(0, 2000)), *CLEAN)["validated"] == ["model"]
    lacking = solve(study(clean_record(0, 2000, third=0.2)), *CLEAN)["classes"]["model"]
    assert lacking["reason"] == "spectrum_misfit"


def test_a_mode_in_one_eighth_of_the_band_does_not_void_the_record(solve):
    """This record's errors are slightly correlated. Its 111 lines still hold the frequency to about √(ζ/ωT) = 1.2%."""
    text = study(clean_record(8, 300)).replace("2%", "zeta")
    found = solve(text, *CLEAN, "parameters.zeta={lognormal: {mean: 2%, sd: 1%}}")["classes"]["model"]
    assert found["channels"]["ambient"]["y"]["correlation_factor"] > 1
    assert found["parameters"]["w"]["sd"] < 3 * 0.012 * 9
