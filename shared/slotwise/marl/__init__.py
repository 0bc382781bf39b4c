"""The scheduling game, its trained agents, and their trainer.

Importing this package is cheap: PettingZoo and SciPy load on first use, and PyTorch only with
`slotwise.marl.training`.
"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from os import PathLike

    from slotwise.marl.environment import SchedulingEnv
    from slotwise.marl.hospital.environment import HospitalEnv
    from slotwise.marl.playing import TrainedAgents

__all__ = ["hospital_env", "load_agents", "parallel_env"]


def load_agents(source: "str | PathLike[str]" = "paper") -> "TrainedAgents":
    """A shipped set by its name, or a file from `slotwise train`, to play in an environment."""
    from slotwise.marl.playing import TrainedAgents

    return TrainedAgents(source)


def parallel_env(**settings: Any) -> "SchedulingEnv":
    """The game as a PettingZoo parallel environment, by default the paper's.

    `SchedulingEnv` lists the settings.
    """
    from slotwise.marl.environment import SchedulingEnv

    return SchedulingEnv(**settings)


def hospital_env(**settings: Any) -> "HospitalEnv":
    """A hospital in minutes as a PettingZoo parallel environment. See `HospitalEnv`."""
    from slotwise.marl.hospital.environment import HospitalEnv

    return HospitalEnv(**settings)
