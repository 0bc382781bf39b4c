"""What an agent sees: the paper's observation, and ours, which are free of scale."""

import numpy as np

from slotwise.domain.values import FULL_WEEKDAYS
from slotwise.marl import health
from slotwise.marl.position import Position
from slotwise.marl.protocol import Floats
from slotwise.marl.rules import Rules

UNSEEN = -1.0

_PER_SLOT = ("fits", "spare", "free_share", "days_away")
_OWN = (
    "weight",
    "severe",
    "wait",
    "nearness",
    "days_to_due",
    "queue_share",
    "room_share_before",
    "room_share_up_to",
    "room_before",
    "room_up_to",
    "after_horizon",
    "has_home",
    "days_to_home",
    "arrivals_expected",
    "gain_here",
    "gain_back",
    "gain_forward",
)
_TURN = (
    "turn_is_forward",
    "turn_is_back",
    "steps_to_turn",
    "share_on_their_way",
    "share_far_off",
    "most_steps_to_turn",
    "overbooked",
    "would_end_early",
)


def feature_names(rules: Rules, days: int) -> tuple[str, ...]:
    if rules.observation == "paper":
        loads = (f"load_{day}" for day in range(days))
        return ("urgency", "completeness", "complexity", "day", *loads)
    reach = rules.window // 2
    slots = (f"{name}{slot:+d}" for name in _PER_SLOT for slot in range(-reach, reach + 1))
    return (*slots, *_OWN, *FULL_WEEKDAYS, *(_TURN if rules.observation == "turn" else ()))


def observation(position: Position, rules: Rules) -> Floats:
    if rules.observation == "paper":
        return paper_observation(position)
    seen = scale_free_observation(position)
    if rules.observation == "turn":
        return np.concatenate([seen, _turn_features(position, rules)], axis=-1)
    return seen


def _turn_features(position: Position, rules: Rules) -> Floats:
    """The way to the agent's own turn, and how far the whole game is from settling."""
    way = position.steps(position.day, position.turn())
    steps, players = np.abs(way), np.maximum((~position.board.frozen).sum(axis=1), 1)
    moving, far_off = (steps > 0).sum(axis=1), (steps > 1).sum(axis=1)
    # Only small amounts matter, so each is scaled to reach 1 soon.
    of_game = (
        3 * moving / players,
        3 * far_off / players,
        steps.max(axis=1) / 3,
        6 * position.overbooked / players,
        rules.ends_game(players - moving, players) & (far_off > 0),
    )
    columns = (
        way > 0,
        way < 0,
        steps / 3,
        *(np.broadcast_to(f[:, None], way.shape) for f in of_game),
    )
    seen: Floats = np.minimum(np.stack(columns, axis=-1, dtype=np.float32), 1)
    return seen


def paper_observation(position: Position) -> Floats:
    """[u, c, d, day, the load of each day], with -1 for the days outside the window."""
    board, category = position.board, position.category.ravel()
    agent = np.arange(category.size)
    seen = np.full((category.size, 4 + board.days), UNSEEN, np.float32)
    seen[:, 0] = health.URGENCY[category]
    seen[:, 1] = health.COMPLETENESS[category]
    seen[:, 2] = health.COMPLEXITY[category]
    seen[:, 3] = position.day.ravel()
    seen[agent, 4 + position.window] = position.loads[agent // board.agents, position.window]
    return seen.reshape(board.games, board.agents, -1)


def scale_free_observation(position: Position) -> Floats:
    """Shares, and amounts in multiples of the agent's own size, all between -1 and 1."""
    board, room = position.board, position.room
    width, agents = position.window.shape
    day, category = position.day.ravel(), position.category.ravel()
    game = np.arange(agents) // board.agents

    # One row for each feature keeps every write contiguous.
    seen = np.zeros((len(_PER_SLOT) * width + len(_OWN) + len(FULL_WEEKDAYS), agents), np.float32)
    fits, spare, free_share, days_away = seen[: len(_PER_SLOT) * width].reshape(-1, width, agents)
    own = dict(zip(_OWN, seen[len(_PER_SLOT) * width :], strict=False))

    fits[:] = room.by_rank >= 0
    spare[:] = (room.by_all + 0.5) / 3
    free = (board.target - position.loads) / np.maximum(board.target, 1)
    if board.open_ended:
        free[:, -1] = 1
    free_share[:] = free.astype(np.float32).ravel()[game * board.days + position.window]
    waits = position.waits
    wait = waits[position.own_slot]
    days_away[:] = waits - wait
    days_away /= 4

    weights = health.WEIGHT[board.priority]
    own["weight"][:] = (np.log(weights) / np.log(9))[category]
    own["severe"][:] = health.SEVERE[board.priority][category]
    own["wait"][:] = wait / board.days
    own["nearness"][:] = 2 / (2 + wait)
    own["days_to_due"][:] = 1 if board.due is None else (board.due.ravel() - wait + 0.5) / 7

    queue = position.queues[0]
    room_left = position.room_left
    all_room = np.maximum(room_left.sum(axis=1), 1)[game]
    before = queue.room_before(day)
    up_to = before + room_left[game, day]
    own["queue_share"][:] = (queue.demand_ahead + board.size.ravel() / 2) / all_room
    own["room_share_before"][:] = before / all_room
    own["room_share_up_to"][:] = up_to / all_room
    own["room_before"][:], own["room_up_to"][:] = (position.room_in_turn() + 0.5) / 2

    if board.open_ended:
        own["after_horizon"][:] = day == board.days - 1
    if board.home is not None:
        home = board.home.ravel()
        own["has_home"][:] = home >= 0
        own["days_to_home"][:] = np.where(home >= 0, home - wait, 0) / board.days
    if board.arrivals is not None:
        back, here, forward = position.days_lost(position.window[position.own_slot - 1 :][:3])
        waiting = position.days_lost(np.full(agents, board.days - 1))
        own["arrivals_expected"][:] = 1
        gains = {"here": waiting - here, "back": here - back, "forward": here - forward}
        for name, days in gains.items():
            own[f"gain_{name}"][:] = days / (np.abs(days) + 1)

    weekday = (day if board.weekday is None else day + board.weekday[game]) % 7
    seen[weekday - len(FULL_WEEKDAYS), np.arange(agents)] = 1
    np.clip(seen, -1, 1, out=seen)
    return seen.T.reshape(board.games, board.agents, -1)
