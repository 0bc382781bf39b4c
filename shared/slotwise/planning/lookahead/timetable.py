"""Gives one date's cases their blocks and start times.

A room's or a surgeon's day is an integer with one bit for each busy minute, so that finding a
start takes a few shifts. This only guides the search: the ledger has the last word.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import NamedTuple

UNLIMITED = 10**9


class Piece(NamedTuple):
    """One timed case of a job, `offset` minutes after the job starts."""

    offset: int
    minutes: int
    surgeon: str | None


class Shape(NamedTuple):
    """What a case, or a chain of linked cases, takes up. `minutes` includes turnover."""

    cases: int
    minutes: int
    longest: int
    pieces: tuple[Piece, ...]
    # From the first start until the room is ready again.
    span: int


class Theatre(NamedTuple):
    """What is left of a block. Minutes count from the date's origin."""

    column: int
    cases: int
    minutes: int
    longest: int
    room: str
    surgeon: str | None
    # The minutes that the room can be used, with the last turnover. 0 if starts are not kept.
    window: int


class Seat(NamedTuple):
    theatre: Theatre
    start: int | None


class Request(NamedTuple):
    job: int
    shape: Shape
    theatres: Sequence[Theatre]
    # Set for a booking that stays as it is.
    fixed: Seat | None


def bits(start: int, minutes: int) -> int:
    return ((1 << minutes) - 1) << start if start >= 0 else (1 << max(0, minutes + start)) - 1


def _runs(free: int, minutes: int) -> int:
    """The bits at which `minutes` free bits in a row begin."""
    covered = 1
    while covered < minutes and free:
        step = min(covered, minutes - covered)
        free &= free >> step
        covered += step
    return free


@dataclass
class Timetable:
    """One date. `rooms` and `surgeons` hold the time taken by cases outside the search."""

    rooms: dict[str, int] = field(default_factory=dict)
    surgeons: dict[str, int] = field(default_factory=dict)
    # How many seats have been tried, which the search counts as work.
    tries: int = 0

    def arrange(
        self, requests: Sequence[Request], seats: dict[int, Seat], attempts: int, random: Random
    ) -> dict[int, Seat] | None:
        """Seats for all, or None. The known `seats` are kept if the others fit around them."""
        fixed = {request.job: request.fixed for request in requests if request.fixed}
        kept = {r.job: seats[r.job] for r in requests if r.job in seats and not r.fixed}
        if kept and not fixed and (found := self._seat_all(requests, kept, None)):
            return found
        for attempt in range(attempts):
            found = self._seat_all(requests, fixed, random if attempt else None)
            if found is not None:
                return found
        return None

    def _seat_all(
        self, requests: Sequence[Request], given: dict[int, Seat], random: Random | None
    ) -> dict[int, Seat] | None:
        day = _Day(dict(self.rooms), dict(self.surgeons))
        seats = dict(given)
        lists: dict[str | int, list[Request]] = {}
        for request in requests:
            if seat := given.get(request.job):
                day.take(request.shape, seat)
            else:
                pieces = request.shape.pieces
                lists.setdefault((pieces and pieces[0].surgeon) or request.job, []).append(request)
        self.tries += len(requests)

        # A surgeon with a long day has the least choice, and is best kept in one room.
        def length(own: Iterable[Request]) -> float:
            minutes = sum([request.shape.minutes for request in own])
            return minutes * random.uniform(0.3, 1) if random else minutes

        for own in sorted(lists.values(), key=length, reverse=True):
            if random:
                random.shuffle(own)
            left = sum([request.shape.minutes for request in own])
            for request in own:
                self.tries += 2
                seat = day.find(request, left, random)
                if seat is None:
                    return None
                day.take(request.shape, seat)
                seats[request.job] = seat
                left -= request.shape.minutes
        return seats


@dataclass
class _Day:
    rooms: dict[str, int]
    surgeons: dict[str, int]
    cases: dict[int, int] = field(default_factory=dict)
    minutes: dict[int, int] = field(default_factory=dict)

    def take(self, shape: Shape, seat: Seat) -> None:
        theatre, start = seat
        self.cases[theatre.column] = self.cases.get(theatre.column, 0) + shape.cases
        self.minutes[theatre.column] = self.minutes.get(theatre.column, 0) + shape.minutes
        if start is not None:
            self.rooms[theatre.room] = self.rooms.get(theatre.room, 0) | bits(start, shape.span)
            for offset, minutes, surgeon in shape.pieces:
                if name := surgeon or theatre.surgeon:
                    self.surgeons[name] = self.surgeons.get(name, 0) | bits(start + offset, minutes)

    def find(self, request: Request, wanted: int, random: Random | None) -> Seat | None:
        """The tightest theatre that has `wanted` minutes, or else the tightest that will do."""
        shape = request.shape
        ranked = []
        for theatre in request.theatres:
            spare = theatre.minutes - self.minutes.get(theatre.column, 0)
            if (
                spare >= shape.minutes
                and shape.longest <= theatre.longest
                and self.cases.get(theatre.column, 0) + shape.cases <= theatre.cases
            ):
                rank = spare * random.uniform(0.5, 1) if random else spare
                ranked.append((spare < wanted, rank, theatre))
        for _, _, theatre in sorted(ranked):
            if not theatre.window or not shape.pieces:
                return Seat(theatre, None)
            starts = _runs(theatre.window & ~self.rooms.get(theatre.room, 0), shape.span)
            for offset, minutes, surgeon in shape.pieces:
                if starts and (busy := self.surgeons.get(surgeon or theatre.surgeon or "")):
                    starts &= _runs(theatre.window & ~busy, minutes) >> offset
            if starts:
                return Seat(theatre, (starts & -starts).bit_length() - 1)
        return None
