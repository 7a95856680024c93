"""`hvf simulate`."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hvf.cli import options
from hvf.cli.files import check_new, write_csv
from hvf.errors import Fault, InputError

if TYPE_CHECKING:
    from numpy.random import Generator

    from hvf.arrays import Array
    from hvf.synthetic.draft import Motion
    from hvf.synthetic.response import Synthetic

EXAMPLES = """\b
Examples:
  hvf simulate study.yaml --class cubic --value b3=4 --out test.csv
  hvf simulate study.yaml --class 1-3-2 --value "k1=22.5 MN/m" \\
      --kanai-tajimi ag --peak "0.35 g" --envelope 1.5 5 8 \\
      --duration 30 --dt 0.05 --noise "20% rms" --out x1.csv"""

GROUND_DT, GROUND_DURATION = 0.01, 30.0


@dataclass(frozen=True)
class _Shaping:
    """The options that shape a generated motion. All but the last two are keys of `KanaiTajimi`."""

    sigma_w: float | None
    omega_g: float | None
    zeta_g: float | None
    envelope: tuple[float, float, float] | None
    peak: float | None
    ground_dt: float | None
    ground_out: Path | None

    @property
    def given(self) -> list[str]:
        return [key for key, value in asdict(self).items() if value]


class Quantity(click.ParamType):
    """A positive value, in ``unit`` if it states none."""

    name = "value"

    def __init__(self, unit: str) -> None:
        self.unit = unit

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        from hvf.language.expressions import evaluate
        from hvf.language.units import parse_unit, parse_value

        need = parse_unit(self.unit)
        try:
            read = parse_value(value)
        except ValueError as error:
            self.fail(str(error))
        if read.expr.names or (read.unit or need).dimension != need.dimension or not evaluate(read.expr, {}) > 0:
            self.fail(f"Give {need.dimension.described} above 0.")
        in_hertz = need.angular and read.unit and read.unit.angular is False
        return float(evaluate(read.expr, {})) * (2 * math.pi if in_hertz else 1)


@click.command(epilog=EXAMPLES)
@options.study
@click.option("--out", type=click.Path(path_type=Path), required=True, metavar="FILE", help="The CSV file to write.")
@click.option("--class", "class_name", metavar="NAME", help="The class to simulate.")
@click.option("--record", metavar="NAME", help="The record whose inputs drive it.")
@click.option("--value", "values", multiple=True, metavar="NAME=VALUE", help="A true value [default: prior median].")
@click.option("--noise", metavar="SIGMA", help="White noise such as '20% rms', or 0 [default: the study's].")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True, help="Of the noise and the motion.")
@click.option("--dt", type=Quantity("s"), help="Between output samples [default: the record's own].")
@click.option("--duration", type=Quantity("s"), help="Of the record [default: the inputs', or 30 s].")
@click.option("--kanai-tajimi", metavar="INPUT", help="Generate this input as a ground acceleration.")
@click.option("--sigma-w", type=Quantity("1"), help="Its strength [default: 2, an RMS of 2.4 m/s^2].")
@click.option("--peak", type=Quantity("m/s^2"), help="Or scale it to this peak.")
@click.option("--omega-g", type=Quantity("rad/s"), help="The soil's frequency [default: 17 rad/s].")
@click.option("--zeta-g", type=Quantity("1"), help="The soil's damping ratio [default: 0.3].")
@click.option("--envelope", type=Quantity("s"), nargs=3, metavar="RISE HOLD DECAY", help="Shape it in time.")
@click.option("--ground-dt", type=Quantity("s"), help="Between its samples [default: 0.01 s].")
@click.option("--ground-out", type=click.Path(path_type=Path), metavar="FILE", help="[default: ground.csv by --out]")
@options.overrides
@click.option("--force", is_flag=True, help="Replace files that exist.")
@options.as_json
def simulate(
    study: Path,
    out: Path,
    class_name: str | None,
    record: str | None,
    values: tuple[str, ...],
    noise: str | None,
    seed: int,
    dt: float | None,
    duration: float | None,
    kanai_tajimi: str | None,
    overrides: tuple[str, ...],
    force: bool,
    as_json: bool,
    **of_the_motion: Any,
) -> None:
    """Make data from one class with chosen values, and seeded noise.

    The study's own output files need not exist yet.
    """
    import numpy as np

    from hvf.synthetic import response
    from hvf.synthetic.draft import Request

    chosen, shaping = _values(values), _Shaping(**of_the_motion)
    paths = _paths(out, bool(kanai_tajimi), shaping)
    check_new(paths, force)
    motion_rng, noise_rng = np.random.default_rng(seed).spawn(2)
    ground = _motion(kanai_tajimi, duration, shaping, motion_rng) if kanai_tajimi else None
    request = Request(class_name, record, chosen, noise, dt, duration, ground)
    made = response.simulate(study, overrides, request, noise_rng)
    _check_not_read(paths, [study, *made.read])
    origin = f"Simulated by hvf from class {made.class_name} with seed {seed}"
    _write(out, f"{origin}. In SI units: {_listed(made.parameters)}", made.columns)
    if ground:
        columns = {"t": np.arange(len(ground.values)) * ground.dt, f"{ground.name} (m/s^2)": ground.values}
        _write(paths[1], f"Simulated by hvf: Kanai-Tajimi ground motion with seed {seed}", columns)
    _show(made, paths, as_json)


def _values(typed: tuple[str, ...]) -> dict[str, str]:
    values = {}
    for item in typed:
        name, equals, value = item.partition("=")
        if not equals:
            raise click.BadParameter("Write NAME=VALUE, as in --value 'k=8 MN/m'.", param_hint="--value")
        values[name.strip()] = value
    return values


def _paths(out: Path, with_motion: bool, shaping: _Shaping) -> list[Path]:
    """The response's file, and then any motion's."""
    paths = [out]
    if with_motion:
        paths.append(shaping.ground_out or out.with_name("ground.csv"))
    elif shaping.given:
        option = shaping.given[0].replace("_", "-")
        raise click.UsageError(f"--{option} shapes a generated motion. Add --kanai-tajimi INPUT.")
    if len({path.resolve() for path in paths}) < len(paths):
        raise click.UsageError("The response and the motion would share one file. Give another --ground-out.")
    return paths


def _check_not_read(paths: list[Path], sources: list[Path]) -> None:
    for path in paths:
        if any(path.resolve() == source.resolve() for source in sources):
            raise InputError(Fault("The simulation itself reads this file. Write to another.", str(path.resolve())))


def _motion(name: str, duration: float | None, shaping: _Shaping, rng: "Generator") -> "Motion":
    """It is rounded as its file will be, so that the response is to just what a study reads back."""
    import numpy as np

    from hvf.synthetic.draft import Motion, grid
    from hvf.synthetic.ground import KanaiTajimi

    dt = shaping.ground_dt or GROUND_DT
    count = len(grid(0.0, duration or GROUND_DURATION, dt))
    soil = KanaiTajimi(**{key: getattr(shaping, key) for key in shaping.given if not key.startswith("ground_")})
    return Motion(name, dt, np.array([float(f"{a:.7g}") for a in soil.motion(count, dt, rng)]))


def _listed(parameters: Mapping[str, float]) -> str:
    return " ".join(f"{name}={value:.6g}" for name, value in parameters.items())


def _show(made: "Synthetic", paths: list[Path], as_json: bool) -> None:
    from hvf.cli.terminal import console, text
    from hvf.storage.store import to_json

    files = list(map(str, paths))
    if as_json:
        click.echo(to_json({"class": made.class_name, "parameters": made.parameters, "files": files}))
        return
    values = f", with {_listed(made.parameters)} in SI units" if made.parameters else ""
    console().print(text(f"Wrote {' and '.join(files)} from class {made.class_name}{values}."), soft_wrap=True)


def _write(path: Path, note: str, columns: Mapping[str, "Array"]) -> None:
    rows = zip(*columns.values(), strict=True)
    write_csv(path, note, list(columns), ([f"{row[0]:.12g}", *(f"{value:.7g}" for value in row[1:])] for row in rows))
