"""The filter, and all else that is done to outputs before they leave their lanes, against SciPy."""

import pickle

import numpy as np
import pytest
from scipy import signal

from hvf.kernel import Drive, Filter, Finish, Readout, Timeline, integrate, portions
from hvf.kernel.filtering import filtered, transposed
from tests.kernel.systems import system

SIGNALS = 3 + np.random.default_rng(0).standard_normal((19, 200)).cumsum(axis=1)
BANDS = [("lowpass", 0.1), ("highpass", 0.02), ("bandpass", [0.02, 0.3])]


def design(kind, edges):
    sections = signal.butter(4, edges, kind, output="sos")
    return Filter(sections, signal.sosfilt_zi(sections), 15)


@pytest.mark.parametrize("band", BANDS)
def test_it_is_scipys_filter(band):
    expected = signal.sosfiltfilt(design(*band).sections, SIGNALS, padlen=15)
    assert filtered(design(*band), SIGNALS) == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize("band", BANDS)
def test_the_transpose_is_that_of_scipys_matrix(band):
    matrix = signal.sosfiltfilt(design(*band).sections, np.eye(200), padlen=15)
    assert transposed(design(*band), SIGNALS) == pytest.approx(SIGNALS @ matrix.T, abs=1e-9)


def test_a_row_depends_on_no_other():
    low, signals = design(*BANDS[0]), SIGNALS.copy()
    signals[3] = np.nan
    together = filtered(low, signals)
    assert np.isnan(together[3]).all()
    assert all(np.array_equal(together[k], filtered(low, SIGNALS[k : k + 1])[0]) for k in (2, 4, 18))


@pytest.mark.parametrize("operations", [portions.OPERATIONS, 300], ids=["whole", "in portions"])
def test_outputs_are_finished_in_their_lanes(operations, monkeypatch):
    monkeypatch.setattr(portions, "OPERATIONS", operations)
    time, band, picks = np.arange(200.0), design(*BANDS[2]), np.arange(3, 200, 7)
    timeline = Timeline([Drive(time, SIGNALS[0])], [time] * 3, 0.0, stepped=False)
    trend = np.linalg.qr(np.vander(time, 2))[0].T
    finishes = [Finish(trend, band, picks), Finish(), Finish(filter=band, picks=picks, target=SIGNALS[1, picks])]
    readout = pickle.loads(pickle.dumps(Readout(timeline.lengths, finishes)))
    a = np.linspace(1, 2, 21)[:, None]
    formulas = system("a", ["u"], outputs=["abs(u)^a + t", "a * u", "sin(a * u)"])
    found = integrate(formulas, timeline, a, 0, readout=readout)
    raw = signal.detrend(np.abs(SIGNALS[0]) ** a + time), np.sin(a * SIGNALS[0])
    first, last = signal.sosfiltfilt(band.sections, raw, padlen=15)[:, :, picks]
    assert found[0] == pytest.approx(first, abs=1e-9)
    assert found[1] == pytest.approx(a * SIGNALS[0])
    assert found[2][:, 0] == pytest.approx(np.sqrt(np.mean((last - SIGNALS[1, picks]) ** 2, axis=1)))


@pytest.mark.parametrize(
    "finish", [Finish(picks=np.array([10])), Finish(target=np.zeros(9)), Finish(filter=design(*BANDS[0]))]
)
def test_a_finish_that_does_not_fit_never_reaches_machine_code(finish):
    with pytest.raises(ValueError, match="samples|reshape"):
        Readout([10], [finish])
