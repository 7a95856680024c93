"""What `hvf predict` and `hvf plan` share: each works on from a study's verdict."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from hvf.cli.outcome import Exit, end
from hvf.cli.report import tell_of
from hvf.cli.stages import silence_dask
from hvf.errors import Fault
from hvf.prediction.no_answer import NoPrediction, NothingValidated

if TYPE_CHECKING:
    from hvf.cli.progress import Display
    from hvf.stages.session import Session
    from hvf.study import Study


@contextmanager
def opened(
    study: "Study", out: Path | None, jobs: int | None, scheduler: str | None, display: "Display"
) -> Iterator["Session"]:
    """The study's result folder, of which the user is told at the end."""
    from hvf.stages.session import executor_for, session

    if scheduler:
        silence_dask()
    with session(study, executor_for(jobs, scheduler, say=display.say), out, False, display) as current:
        yield current
        tell_of(current.folder)
        display.say(f"Results are in {current.folder.path}")


@contextmanager
def answering(study: Path, as_json: bool, display: "Display") -> Iterator[None]:
    """Ends the command, with its exit code, where there is no verdict to build on or no number to trust."""
    try:
        with closing(display):
            yield
    except NothingValidated as error:
        end(Exit.NONE_STANDS, [Fault(str(error), str(study))], as_json)
    except NoPrediction as error:
        end(Exit.FAILURE, [Fault(str(error), str(study))], as_json)
