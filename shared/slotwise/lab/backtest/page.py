"""A back-test as one page that stands alone."""

from base64 import b64encode
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from io import BytesIO
from itertools import accumulate
from typing import Any, NamedTuple

import jinja2
import numpy as np
from matplotlib.dates import ConciseDateFormatter
from matplotlib.figure import Figure

from slotwise.explaining.words import counted
from slotwise.lab.backtest import caveats, scores
from slotwise.lab.backtest.past import Past
from slotwise.lab.backtest.rerun import Choices, Run
from slotwise.lab.backtest.scores import LONG_OVERRUN, Score, score

FORMAT = 1
DONE = "What was done"
# Okabe and Ito's, which colour-blind readers can tell apart.
_COLOURS = ("#E69F00", "#0072B2", "#009E73", "#CC79A7")
MOST_RISKS = len(_COLOURS) - 1
# Finishes are plotted up to this many minutes from the session's end.
_FURTHEST, _BIN = 180, 15
_LATE = "Minutes early (−) or late. The outer bars hold all that are beyond them."
_ROWS = {
    "done": ("Operations done", ",d"),
    "waiting": ("Still waiting at the end", ",d"),
    "cancelled": ("Cancelled on the day for lack of time", ",d"),
    "overran": ("Sessions that overran", ",d"),
    "overran_long": (f"Sessions that overran by more than {LONG_OVERRUN} minutes", ",d"),
    "overrun_hours": ("Hours of overrun", ",.0f"),
    "idle_hours": ("Hours left unused", ",.0f"),
    "empty": ("Sessions left empty", ",d"),
    "theatre_hours": ("Theatre hours, overruns included", ",.0f"),
    "operating_percent": ("Of those, with a patient in the room, %", ".1f"),
    "length_error": ("Mean error of the planned length, minutes", ".1f"),
    "in_range_percent": ("Operations within their 80% range, %", ".0f"),
    "mean_wait": ("Mean wait, days", ".1f"),
    "urgent_wait": ("Mean wait of the urgent, days", ".1f"),
    "late": ("Not treated by their due date", ",d"),
}


class Backtest(NamedTuple):
    past: Past
    # Of each run. They differ only in their risk.
    choices: Sequence[Choices]
    # By the title of each column. The hospital's has no run.
    runs: Mapping[str, Run | None]
    scores: Mapping[str, Score]

    @classmethod
    def of(cls, past: Past, runs: Mapping[Choices, Run]) -> "Backtest":
        named: dict[str, Run | None] = {DONE: None}
        named |= {f"Slotwise, risk {100 * c.overrun_risk:g}%": run for c, run in runs.items()}
        found = {name: score(past, past.sessions, run) for name, run in named.items()}
        return cls(past, [*runs], named, found)

    def rows(self) -> list[tuple[str, list[str]]]:
        return [
            (title, [_cell(getattr(each, key), form) for each in self.scores.values()])
            for key, (title, form) in _ROWS.items()
            if any(getattr(each, key) is not None for each in self.scores.values())
        ]

    def headlines(self) -> list[str]:
        theirs, *ours = self.scores.values()
        done = f"{counted(theirs.done, 'operation')} in {counted(theirs.sessions, 'session')}"
        lines = [f"The hospital did {done}.{_overruns(theirs, 'overran')}"]
        for choices, each in zip(self.choices, ours, strict=True):
            done = f"{each.waiting:,} fewer" if each.waiting else "them all"
            lines.append(
                f"At a risk of {100 * choices.overrun_risk:g}%, Slotwise would have done {done}."
                + _overruns(each, "would have overrun")
            )
        first = ours[0]
        if self.past.has_plans and first.length_error is not None:
            late = sum(session.past_booking > 0 for session in self.past.sessions)
            lines.append(
                f"Its estimates were {first.length_error:.0f} minutes off on average, and the"
                f" booked lengths {theirs.length_error:.0f}. Of the hospital's lists,"
                f" {late / theirs.sessions:.0%} took longer than they were booked for."
            )
        waits = " ".join(_waits(theirs, first, self.choices[0]))
        return [*lines, waits] if waits else lines

    def caveats(self) -> dict[str, list[str]]:
        return {
            "simulated": [*caveats.simulated(self.past, self.choices[0])],
            "not_judged": [*caveats.unjudged(self.past)],
        }

    def figures(self) -> dict[str, Any]:
        """For JSON."""
        period = {"from": str(self.past.start), "to": str(self.past.end)}
        found = {name: asdict(each) for name, each in self.scores.items()}
        return {"format": FORMAT, **period, "scores": found, **self.caveats()}

    def html(self, log: str, left_out: Sequence[object]) -> str:
        pages = jinja2.Environment(
            loader=jinja2.PackageLoader("slotwise.lab.backtest", "."),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
        )
        return pages.get_template("page.html").render(
            self.caveats(), test=self, log=log, left_out=left_out, cell=_cell, teams=self._teams(),
            picture=b64encode(self._plots()).decode(),
        )  # fmt: skip

    def _teams(self) -> dict[str, list[Score]]:
        teams = defaultdict(list)
        for session in self.past.sessions:
            teams[session.team].append(session)
        return {
            team: [score(self.past, sessions, run) for run in self.runs.values()]
            for team, sessions in sorted(teams.items())
        }

    def _plots(self) -> bytes:
        past, figure = self.past, Figure(figsize=(11, 3.8), layout="constrained")
        treated, ends = figure.subplots(1, 2)
        for (name, run), colour in zip(self.runs.items(), _COLOURS, strict=False):
            lists = scores.slotwises_lists(run) if run else scores.hospitals_lists(past)
            by_date: Counter[Any] = Counter()
            for block, *_ in past.sessions:
                by_date[block.date] += len(lists.get(block.block_id, ()))
            treated.plot([*by_date], [*accumulate(by_date.values())], color=colour, label=name)
            if run or past.shows_overruns:
                # A list that ends on the minute is on time.
                late = np.clip(
                    scores.finishes(past, past.sessions, lists), 1 - _FURTHEST, _FURTHEST
                )
                bins = range(-_FURTHEST, _FURTHEST + 1, _BIN)
                ends.hist(late - 0.5, bins, histtype="step", color=colour, linewidth=1.8)
        ticks = treated.xaxis.get_major_locator()
        dates = ConciseDateFormatter(ticks, show_offset=False)  # type: ignore[no-untyped-call]
        treated.xaxis.set_major_formatter(dates)
        treated.set_title("Operations done so far", loc="left")
        ends.axvline(0, color="#555555", linestyle=":")
        ends.set_title("Sessions, by when their list ended", loc="left")
        ends.set(xticks=range(-_FURTHEST, _FURTHEST + 1, 60), xlabel=_LATE)
        for axes in (treated, ends):
            axes.spines[["top", "right"]].set_visible(False)
        figure.legend(loc="outside upper center", ncols=len(self.runs), frameon=False)
        figure.savefig(buffer := BytesIO(), format="png", dpi=130)
        return buffer.getvalue()


def _cell(value: float | None, form: str = ",d") -> str:
    return "–" if value is None else format(value, form)


def _overruns(score: Score, verb: str) -> str:
    if score.overran is None:
        return ""
    hours = f", by {score.overrun_hours:,.0f} hours in all" * bool(score.overran)
    return f" {counted(score.overran, 'session')} {verb}{hours}."


def _waits(theirs: Score, ours: Score, choices: Choices) -> Iterator[str]:
    if theirs.mean_wait is not None:
        yield (
            f"At {100 * choices.overrun_risk:g}%, patients would have waited"
            f" {'at least ' * bool(ours.waiting)}{ours.mean_wait:.0f} days on average, against"
            f" {theirs.mean_wait:.0f}."
        )
    if theirs.urgent_wait is not None:
        yield f"For the urgent it is {ours.urgent_wait:.0f}, against {theirs.urgent_wait:.0f}."
    if theirs.late is not None:
        yield f"Due dates missed: {ours.late:,}, against {theirs.late:,}."
