"""The settings of the game that do not depend on who plays it."""

from dataclasses import dataclass
from typing import Literal, get_args

from slotwise.domain.errors import InputError
from slotwise.marl.protocol import Bools, Ints

FORWARD, BACK, STAY = 0, 1, 2
ACTIONS = ("forward", "back", "stay")

Style = Literal["paper", "scale-free", "turn"]
STYLES: tuple[Style, ...] = get_args(Style)


@dataclass(frozen=True)
class Rules:
    """The defaults are the paper's."""

    observation: Style = "paper"
    reward: Style = "paper"
    window: int = 5
    # Stability of the Lévy density that weighs the paper's reward: 2 is Gaussian, 1 is Cauchy.
    alpha: float = 2.0
    # What each day of the horizon's second half adds to the chance that urgency rises by one.
    mutation_rate: float = 0.05
    # A game ends when more than this share of its players stay, or all of them do.
    stay_share: float = 0.8
    # A game is truncated after this many steps; by default, one for each day.
    max_steps: int | None = None

    def __post_init__(self) -> None:
        for name in ("observation", "reward"):
            if getattr(self, name) not in STYLES:
                raise InputError(f"{name} must be 'paper', 'scale-free' or 'turn'")
        if self.window not in (3, 5, 7):
            raise InputError("window must be 3, 5 or 7")
        if not 0 < self.alpha <= 2:
            raise InputError("alpha must be above 0 and at most 2")
        for name in ("mutation_rate", "stay_share"):
            if not 0 <= getattr(self, name) <= 1:
                raise InputError(f"{name} must be between 0 and 1")
        if self.max_steps is not None and self.max_steps < 1:
            raise InputError("max_steps must be at least 1")

    def ends_game(self, staying: Ints, players: Ints) -> Bools:
        ends: Bools = (staying > self.stay_share * players) | (staying == players)
        return ends


PAPER_RULES = Rules()
# The paper's moves, window, mutation and ending, seen and rewarded in our way.
SCALE_FREE_RULES = Rules(observation="scale-free", reward="scale-free")
# The same game, in which the agents also see and seek the day on which their turn falls.
TURN_RULES = Rules(observation="turn", reward="turn")
# On a real list health changes come as events, and a game goes on until everyone is content.
LIST_RULES = Rules(observation="scale-free", reward="scale-free", mutation_rate=0, stay_share=1)
