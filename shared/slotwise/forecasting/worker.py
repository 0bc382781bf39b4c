"""Works a forecast out in a process of its own, as a thread would slow every other in its process.

It ends by itself if its parent does, when it next reports its progress.
"""

import pickle
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress

from slotwise.domain.errors import InputError, Unavailable
from slotwise.forecasting.answer import Forecast
from slotwise.forecasting.forecast import Study, work_out


def work_out_apart(study: Study, show: Callable[[float], None]) -> Forecast:
    """As `work_out`. To stop it, raise in `show`."""
    command = [sys.executable, "-P", "-m", "slotwise.forecasting.worker"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as worker:
        assert worker.stdin
        assert worker.stdout
        try:
            with worker.stdin:
                pickle.dump(study, worker.stdin)
            while isinstance(said := pickle.load(worker.stdout), float):
                show(said)
        except (BrokenPipeError, EOFError, pickle.UnpicklingError):
            raise Unavailable("the forecast's process ended early; see the server's log") from None
        finally:
            worker.kill()
    if isinstance(said, InputError):
        raise said
    assert isinstance(said, Forecast)
    return said


def _say(what: float | Forecast | InputError) -> None:
    pickle.dump(what, sys.stdout.buffer)
    sys.stdout.buffer.flush()


if __name__ == "__main__":
    with suppress(BrokenPipeError, KeyboardInterrupt):
        try:
            _say(work_out(pickle.load(sys.stdin.buffer), _say))
        except InputError as error:
            _say(error)
