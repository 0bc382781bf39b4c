"""Pictures of an episode, of rescheduling rounds, of the grid game and of the sweep."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle

from slotwise.marl.board import Board
from slotwise.marl.experiments.contests import Contest, GridContest, LinkedContest
from slotwise.marl.experiments.rescheduling import ReschedulingContest
from slotwise.marl.experiments.sweep import WINDOWS, Row
from slotwise.marl.health import SEVERE, K
from slotwise.marl.protocol import Bools, Floats, Ints
from slotwise.marl.variants.grid import DAYS, TIMES

# Orange and blue stay apart for the colour-blind.
_SEVERE, _OTHER, _ROOM, _WALL, _INK = "#c2500a", "#2a6fa8", "#e9ecef", "#495057", "#212529"
_MOST_PANELS = 8
_DAY_WIDTH = 0.9


def picture(contest: Contest) -> Figure:
    """The first game of the contest, as its trained agents play it."""
    if isinstance(contest, ReschedulingContest):
        return _rounds(contest)
    if isinstance(contest, GridContest):
        return _maze(contest)
    return _episode(contest)


def sweep_picture(rows: Iterable[Row], retrained: bool) -> Figure:
    lines: dict[str, list[Row]] = defaultdict(list)
    for row in sorted(rows, key=lambda row: row.rules.window):
        lines[row.name.replace(f" w={row.rules.window}", "").replace("alpha=", "α = ")].append(row)
    titles = {"paper_reward": "The paper's reward for the same play"}
    if retrained:
        titles = {"awt_severe": "AWT severe, days", "v_p": "V_P", "overbooked": "Overbooked"}
    figure, panels = _panels(len(titles), 3, (4, 3.4) if retrained else (7, 4))
    for axes, (measure, title) in zip(panels, titles.items(), strict=True):
        for label, line in lines.items():
            values, margins = np.array([row.measures[measure] for row in line], float).T
            windows = [row.rules.window for row in line]
            axes.errorbar(windows, values, margins, marker="o", capsize=3, label=label)
        axes.set(title=title, xlabel="Window", xticks=WINDOWS)
        if retrained:
            axes.set_ylim(bottom=0)
    figure.legend(
        *panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False
    )
    return figure


def _episode(contest: Contest) -> Figure:
    board, bids = contest.board, contest.bids(contest.weights.agents)
    steps = _spread(len(bids), _MOST_PANELS - 1)
    frames = {f"Step {step}" if step else "First bids": bids[step][0] for step in steps}
    frames["After the guard"] = contest.guard(bids[-1])[0]
    figure, panels = _weeks(board, frames, np.ones((len(frames), board.agents), bool))
    if isinstance(contest, LinkedContest):
        for axes, day in zip(panels, frames.values(), strict=True):
            x, y = _seats(board, day)
            for leader in contest.pairs.leaders[0]:
                axes.plot(x[leader : leader + 2], y[leader : leader + 2], color=_INK, zorder=2)
    _legend(figure, "Grey: the day's target. Numbers: k.")
    return figure


def _rounds(contest: ReschedulingContest) -> Figure:
    rounds = list(contest.rounds(contest.weights.agents, guarded=True))
    last = len(rounds)
    shown = {number: rounds[number - 1] for number in (1, 2, 4, last) if number <= last}
    frames = {"First bids": contest.board.day[0]}
    settled = [contest.board.frozen[0]]
    for number, each in shown.items():
        frames[f"Round {number}, {np.sum(~each.settled[0])} offered"] = each.day[0]
        settled.append(each.settled[0])
    figure, _ = _weeks(contest.board, frames, np.array(settled), columns=5)
    _legend(figure, "Grey: the day's target. Filled: accepted in an earlier round.")
    return figure


def _maze(contest: GridContest) -> Figure:
    board, bids = contest.board, np.array(contest.bids(contest.weights.agents))[:, 0]
    frames = {
        "First bids, and the longest path": bids[0],
        f"After {len(bids) - 1} steps": bids[-1],
        "After the guard": contest.guard(bids[-1:])[0],
    }
    figure, panels = _panels(len(frames), 3, (4.4, 3.3))
    for axes, (title, place) in zip(panels, frames.items(), strict=True):
        for cell, free in enumerate(board.target[0]):
            corner = (cell // TIMES - 0.47, cell % TIMES - 0.47)
            axes.add_patch(Rectangle(corner, 0.94, 0.94, color=_ROOM if free else _WALL))
        sharing = np.bincount(place)[place]
        angle = 2 * np.pi * _turn_on_day(board, place) / sharing
        x, y = np.divmod(place, TIMES) + 0.24 * (sharing > 1) * np.array(
            [np.cos(angle), np.sin(angle)]
        )
        _patients(axes, board, x, y, np.ones(board.agents, bool), area=170)
        axes.set(title=title, xlim=(-0.5, DAYS - 0.5), ylim=(TIMES - 0.5, -0.5), aspect="equal")
        axes.set(xlabel="Day", ylabel="Time", xticks=range(DAYS), yticks=range(TIMES))
    longest = max(bids.T, key=lambda path: len(set(path)))
    _path(panels[0], np.stack(np.divmod(longest, TIMES), axis=1))
    _legend(figure, "Dark: booked already. Numbers: k. Both axes wrap round.")
    return figure


def _path(axes: Axes, cells: Ints) -> None:
    extent = np.array([DAYS, TIMES])
    style = {"arrowstyle": "->", "color": _INK, "shrinkA": 7, "shrinkB": 7, "linewidth": 1.5}
    for start, end in pairwise(cells):
        step = (end - start + 1) % extent - 1
        # A step off one edge is drawn as two halves: leaving there, and arriving opposite.
        wraps = (start + step != end).any()
        legs = [(start, start + 0.6 * step), (end - 0.6 * step, end)] if wraps else [(start, end)]
        for tail, head in legs if step.any() else ():
            axes.annotate(
                "", tuple(head), tuple(tail), arrowprops=style, annotation_clip=False, zorder=2
            )


def _weeks(
    board: Board, frames: dict[str, Ints], filled: Bools, columns: int = 4
) -> tuple[Figure, list[Axes]]:
    """A panel for each frame, with the patients stacked on their days."""
    abreast = _abreast(board)
    tallest = max(board.target[0].max(), *(np.bincount(day).max() for day in frames.values()))
    height = -(-tallest // abreast) + 0.2
    if len(frames) > columns:
        columns = -(-len(frames) // 2)
    width = 3.2 * max(1, board.days / 7) ** 0.5
    seat = width * _DAY_WIDTH / (board.days * abreast)
    figure, panels = _panels(len(frames), columns, (width, min(6, 1.3 + seat * height)))
    for axes, (title, day), solid in zip(panels, frames.items(), filled, strict=True):
        for column in range(abreast):
            middle = np.arange(board.days) + _offset(column, abreast)
            places = (board.target[0] - column + abreast - 1) // abreast
            axes.bar(middle, places, width=_DAY_WIDTH / abreast, color=_ROOM)
        x, y = _seats(board, day)
        _patients(axes, board, x, y, solid, area=(seat * 47) ** 2)
        severe = day[SEVERE["paper"][board.category[0]]]
        wait = f"AWT severe {severe.mean():.2f}" if severe.size else "Nobody is severe"
        axes.set(title=f"{title}\n{wait}", xlabel="Day", ylim=(0, height), yticks=[])
        axes.set(xlim=(-0.5, board.days - 0.5), xticks=range(0, board.days, 1 + board.days // 15))
        axes.spines["left"].set_visible(False)
    return figure, panels


def _abreast(board: Board) -> int:
    """How many patients stand side by side on one day."""
    return max(1, round((board.target[0].max() / 6) ** 0.5))


def _seats(board: Board, day: Ints) -> Floats:
    row, column = np.divmod(_turn_on_day(board, day), abreast := _abreast(board))
    return np.array([day + _offset(column, abreast), row + 0.5])


def _offset(column: int | Ints, abreast: int) -> float | Floats:
    return ((column + 0.5) / abreast - 0.5) * _DAY_WIDTH


def _turn_on_day(board: Board, day: Ints) -> Ints:
    """How many on the same day outrank each patient."""
    order = np.lexsort((-K[board.category[0]], day))
    return order.argsort() - np.searchsorted(day[order], day)


def _patients(axes: Axes, board: Board, x: Floats, y: Floats, filled: Bools, area: float) -> None:
    colour = np.where(SEVERE["paper"][board.category[0]], _SEVERE, _OTHER)
    faces = np.where(filled, colour, "#ffffff")
    axes.scatter(x, y, area, faces.tolist(), edgecolors=colour.tolist(), zorder=3)
    if area > 150:
        for left, up, k, ink in zip(
            x, y, K[board.category[0]], np.where(filled, "#ffffff", colour), strict=True
        ):
            axes.text(left, up, str(k), color=ink, ha="center", va="center_baseline", size=9)


def _panels(count: int, columns: int, size: tuple[float, float]) -> tuple[Figure, list[Axes]]:
    columns = min(columns, count)
    rows = -(-count // columns)
    layout = ConstrainedLayoutEngine(w_pad=0.15, h_pad=0.08)
    figure = Figure(figsize=(max(9, size[0] * columns), size[1] * rows + 0.4), layout=layout)
    panels = [figure.add_subplot(rows, columns, place + 1) for place in range(count)]
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, panels


def _legend(figure: Figure, note: str) -> None:
    keys = {"Severe (k > 3)": _SEVERE, "Others": _OTHER, note: "none"}
    marks = [Line2D([], [], marker="o", linestyle="", color=colour) for colour in keys.values()]
    figure.legend(marks, list(keys), loc="outside lower center", ncols=3, frameon=False)


def _spread(count: int, most: int) -> list[int]:
    """At most so many of the numbers below `count`, evenly spaced from the first to the last."""
    return sorted({round(step) for step in np.linspace(0, count - 1, min(count, most))})
