"""The scheduling game, its trained agents, and their trainer.

Importing this package is cheap: PettingZoo and SciPy load on first use, and PyTorch only with
`slotwise.marl.training`.
"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from slotwise.marl.environment import SchedulingEnv

__all__ = ["parallel_env"]


def parallel_env(**settings: Any) -> "SchedulingEnv":
    """The game as a PettingZoo parallel environment, by default the paper's.

    `SchedulingEnv` lists the settings.
    """
    from slotwise.marl.environment import SchedulingEnv

    return SchedulingEnv(**settings)
