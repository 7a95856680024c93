"""Strong-motion, LabVIEW and universal files, written here to their published layouts with made-up numbers."""

import numpy as np
import pytest
import pyuff
from nptdms import ChannelObject, TdmsWriter
from numpy.testing import assert_allclose, assert_array_equal

from hvf.data import read, read_modes
from tests.data import samples


def described(column):
    return column.values.tolist(), column.unit, column.dt


@pytest.mark.parametrize("sampling", ["NPTS=    4, DT=   .0050 SEC,", "NPTS=  4, dt=  .00500", "4 0.0050 NPTS, DT"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r\r\n"])
def test_peer(write, sampling, end):
    text = samples.PEER.replace("NPTS=    4, DT=   .0050 SEC,", sampling).replace("\n", end)
    column = read(write(text, "a.AT2")).column(None)
    assert described(column) == ([0.001, -0.025, -0.3, 0.004], "g", 0.005)
    assert column.lines.tolist() == [5, 5, 5, 6]


def test_peer_velocity_keeps_its_own_unit(write):
    column = read(write(samples.PEER.replace("ACCELERATION", "VELOCITY").replace("OF G", "OF CM/SEC"))).column(None)
    assert (column.name, column.unit) == ("velocity", "cm/s")


def test_csmip_has_three_series_for_each_channel(write):
    source = read(write(samples.CSMIP + samples.CSMIP.replace("Chan  1", "Chan  7")))
    assert described(source.column("acceleration 7")) == ([1.5, -1234.56789, -2345.6789], "cm/s^2", 0.01)
    assert [column.unit for column in source.columns] == ["cm/s^2", "cm/s", "cm"] * 2


def test_esm(write):
    assert described(read(write(samples.ESM)).column(None)) == ([0.25, -0.5, 0.125], "cm/s^2", 0.005)


def test_knet_is_scaled_about_its_mean(write):
    assert described(read(write(samples.KNET)).column(None)) == ([-1.5, 0.5, 2.5, -1.5], "gal", 0.25)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (samples.PEER.replace("    4,", "    5,"), "promises 5 values, and there are 4"),
        (samples.PEER.replace("    4,", "    3,"), "promises 3 values, and there are 4"),
        (samples.PEER.replace("    4,", "99999999999,"), "the limit is"),
        (samples.PEER.replace(".0050", "0"), "time step of 0"),
        (samples.ESM.removesuffix("0.125\n"), "promises 3"),
        (samples.ESM.replace("ACCELERATION", "ACCELERATION RESPONSE SPECTRUM"), "response spectrum"),
        (samples.KNET.replace("     105", ""), "promises 4"),
        (samples.CSMIP[: samples.CSMIP.index("  3 points of displ")], "2 of the 3 series"),
        (samples.LVM[:-6], "cut short"),
    ],
)
def test_a_record_that_contradicts_its_header_is_refused(write, fault, text, cause):
    assert cause in fault(read, write(text)).message


@pytest.mark.parametrize("text", [samples.LVM, samples.LVM.replace(".", ","), samples.LVM.replace("\t", ",")])
def test_lvm(write, text):
    source = read(write(text))
    assert described(source.column("Roof")) == ([2.5, -3.5], "g", 0.5)
    assert described(source.column(1)) == ([0, 0.5], "s", None)


def test_lvm_step_is_not_believed_against_its_time_column(write):
    assert read(write(samples.LVM.replace("\n0.5\t", "\n2.0\t"))).column("Roof").dt is None


@pytest.mark.parametrize(("start", "variable", "count"), [("1.0", None, 4), ("9.0", "segment 2", 2)])
def test_lvm_segments_are_joined_only_without_a_gap(write, start, variable, count):
    second = samples.LVM[samples.LVM.index("Channels") :].replace("X0\t0.0\t0.0", f"X0\t{start}\t{start}")
    assert len(read(write(samples.LVM + "\n" + second)).column("Roof", variable).values) == count


@pytest.fixture
def tdms(tmp_path):
    stated = {"wf_increment": 0.01, "unit_string": "g"}
    stamps = np.array(["2024-01-01T00:00:00", "2024-01-01T00:00:02"], "datetime64[us]")
    with TdmsWriter(tmp_path / "a.tdms") as writer:
        for _ in range(2):
            writer.write_segment([ChannelObject("run 1", "roof", np.array([1.5, 2.5]), stated)])
        writer.write_segment([ChannelObject("run 2", "at", stamps), ChannelObject("run 2", "roof", np.array([3, 4]))])
    return tmp_path / "a.tdms"


def test_tdms(tdms, fault):
    source = read(tdms)
    assert described(source.column("roof", "run 1")) == ([1.5, 2.5, 1.5, 2.5], "g", 0.01)
    assert described(source.column("run 2/roof")) == ([3, 4], None, None)
    assert described(source.column("at")) == ([0, 2], "s", None)
    assert "more than one" in fault(source.column, "roof").message


def test_tdms_cut_short_is_refused_in_silence(tdms, fault, capfd):
    tdms.write_bytes(tdms.read_bytes()[:-5])
    assert "middle of its data" in fault(read, tdms).message
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_uff_function(write, encoding):
    column = read(write(samples.UFF_58.encode(encoding))).column("roof")
    assert described(column) == ([1.5, -2.5, 3.5], "m/s²", 0.02)


def test_uff_binary_function(tmp_path):
    values = np.random.default_rng(0).normal(size=50)
    function = pyuff.prepare_58(
        binary=1, func_type=1, data=values, x=np.arange(50) / 100, abscissa_spacing=1, abscissa_spec_data_type=17
    )
    function |= {"rsp_node": 1, "rsp_dir": 1, "ref_node": 1, "ref_dir": 1, "orddenom_spec_data_type": 0}
    pyuff.UFF(str(tmp_path / "a.uff")).write_sets(function | {"ordinate_spec_data_type": 12}, "add")
    column = read(tmp_path / "a.uff").column(None)
    assert_allclose(column.values, values)
    assert column.dt == 0.01


def test_uff_modes_are_matched_by_node(write):
    modes = read_modes(write(samples.UFF_55))
    assert (modes.frequencies.tolist(), modes.nodes.tolist()) == ([2.5, 7.0], [10, 20])
    assert_array_equal(modes.shapes, [[[1, -1], [2, -2], [3, -3]], [[4, -4], [5, -5], [6, -6]]])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (samples.UFF_55[:-30], "cut short"),
        (samples.UFF_55.replace("        20\n", "        30\n", 1), "Mode 2 does not list each node"),
        (samples.UFF_58, "no normal modes"),
        ("f\n1.5\n", "not a universal file"),
    ],
)
def test_uff_modes_that_are_not_whole_are_refused(write, fault, text, cause):
    assert cause in fault(read_modes, write(text)).message
