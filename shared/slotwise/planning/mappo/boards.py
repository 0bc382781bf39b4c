"""Lays out part of a real list as a board of the game."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np

from slotwise.marl.board import Board, Quota, with_open_end
from slotwise.marl.protocol import Bools, Ints
from slotwise.planning.mappo.calls import PREFERENCE_DAYS
from slotwise.planning.mappo.futures import Futures
from slotwise.planning.mappo.players import Player
from slotwise.planning.mappo.theatres import TARGET, Theatres


def usable_days(theatres: Theatres, player: Player) -> Bools:
    """The days that the player's agent may bid for."""
    usable = theatres.by_day(theatres.open_to(player, TARGET)) > 0
    cases = [entry.case for entry in player.chain if entry.case.preferred]
    if cases:
        liked = usable & [all(case.prefers(date) for case in cases) for date in theatres.dates]
        liked_in_time = liked & (np.arange(theatres.days) <= theatres.day_of(player.due))
        patience = PREFERENCE_DAYS // player.weight
        usable &= liked | [not liked_in_time[d : d + patience + 1].any() for d in range(len(liked))]
    return usable


def board_of(
    theatres: Theatres,
    players: Sequence[Player],
    usable: Sequence[Bools],
    futures: Futures | None,
) -> Board:
    """Each agent starts on its first usable day."""
    turnover = theatres.schedule.settings.turnover_minutes
    minutes = np.array([[player.minutes + turnover for player in players]])
    cases = np.array([[len(player.chain) for player in players]])
    if theatres.in_minutes:
        size, whole, room = minutes, theatres.all_minutes[TARGET], theatres.minutes_left[TARGET]
    else:
        typical = max(1, minutes.sum() // cases.sum())
        size = cases
        whole = np.minimum(theatres.all_cases[TARGET], -(-theatres.all_minutes[TARGET] // typical))
        room = np.minimum(theatres.cases_left[TARGET], -(-theatres.minutes_left[TARGET] // typical))
    # Scraps that are too small for every player would add up to room that is not there.
    room = np.where(theatres.minutes_left[TARGET] >= minutes.min(), np.maximum(room, 0), 0)

    days = with_open_end(np.array([usable]), True)
    quotas = (_block_quota(theatres, players, size, room), _daily_quota(theatres, players))
    return Board(
        target=with_open_end(theatres.by_day(whole)[None], 0),
        category=np.array([[player.category for player in players]]),
        day=days.argmax(axis=-1),
        size=size,
        frozen=np.zeros(size.shape, bool),
        priority=theatres.schedule.settings.priority,
        booked=with_open_end(theatres.by_day(whole - room)[None], 0),
        usable=days,
        quotas=tuple(quota for quota in quotas if quota),
        due=np.array([[theatres.day_of(player.due) for player in players]]),
        weekday=np.array([theatres.first.weekday()]),
        open_ended=True,
        home=np.array([[theatres.day_of(p.home) if p.home else -1 for p in players]]),
        arrivals=futures.arrivals if futures else None,
        rivals=futures.rivals if futures else None,
    )


def as_paper_board(board: Board, target: Sequence[int], rng: np.random.Generator) -> Board | None:
    """The same board with random first bids, if it is the paper's game with these targets."""
    if (
        board.priority != "paper"
        or board.target[0, :-1].tolist() != list(target)
        or board.size[0].tolist() != [1] * sum(target)
        or board.quotas
        or (board.booked is not None and board.booked.any())
        or (board.usable is not None and not board.usable.all())
        or (board.due is not None and (board.due < len(target) - 1).any())
    ):
        return None
    day = rng.integers(len(target), size=board.day.shape)
    plain = Board(board.target[:, :-1], board.category, day, board.size, board.frozen)
    return replace(plain, weekday=board.weekday)


def _block_quota(
    theatres: Theatres, players: Sequence[Player], size: Ints, room: Ints
) -> Quota | None:
    """Players that are meant for the same blocks share those blocks' room."""
    if not theatres.dedicated.any():
        return None
    groups: dict[bytes, int] = {}
    group = [groups.setdefault(theatres.meant_for(p).tobytes(), len(groups)) for p in players]
    rooms = [theatres.by_day(room * np.frombuffer(blocks, bool)) for blocks in groups]
    return Quota(np.array([group]), size, with_open_end(np.array([rooms]), 0))


def _daily_quota(theatres: Theatres, players: Sequence[Player]) -> Quota | None:
    """Players that draw on one daily limit, such as a surgeon's minutes, share it."""
    groups: dict[Hashable, int] = {}
    rooms: list[Ints] = []
    group, size = np.zeros((2, 1, len(players)), np.int64)
    for seat, player in enumerate(players):
        if limit := theatres.daily_limit(player):
            name, size[0, seat], left = limit
            group[0, seat] = groups.setdefault(name, len(groups))
            rooms += [left] * (len(groups) - len(rooms))
    return Quota(group, size, with_open_end(np.array([rooms]), 0)) if groups else None
