"""What a person sees of a run: a progress bar while it lasts, and learning curves afterwards."""

import csv
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TextColumn

from slotwise.marl.training.trainer import Trainer

_PLOTTED = {
    "episode_reward": "Mean reward of an episode",
    "episode_steps": "Steps in an episode",
    "actor_loss": "Actors' loss",
    "critic_loss": "Critic's loss",
    "entropy": "Entropy",
    "explained_variance": "Variance that the critic explains",
}


def run_with_progress(trainer: Trainer, description: str) -> Iterator[int]:
    """Train, and yield the number of iterations done after each."""
    reward = TextColumn("{task.fields[reward]}")
    columns = (*Progress.get_default_columns(), MofNCompleteColumn(), reward)
    with Progress(*columns, console=Console(stderr=True)) as progress:
        total, done = trainer.settings.iterations, len(trainer.curves)
        bar = progress.add_task(description, total=total, completed=done, reward="")
        for point in trainer.run():
            progress.update(bar, advance=1, reward=f"reward {point['episode_reward']:+.3f}")
            yield len(trainer.curves)


def write_curves(curves: Sequence[Mapping[str, float]], table: Path, picture: Path) -> None:
    from matplotlib.figure import Figure

    with table.open("w", newline="") as file:
        writer = csv.DictWriter(file, ["iteration", *curves[0]])
        writer.writeheader()
        writer.writerows({"iteration": done, **point} for done, point in enumerate(curves, 1))

    figure = Figure(figsize=(12, 6), layout="constrained")
    for place, (name, title) in enumerate(_PLOTTED.items(), 1):
        axes = figure.add_subplot(2, 3, place, title=title, xlabel="Iteration")
        axes.plot(range(1, len(curves) + 1), [point[name] for point in curves], linewidth=1)
    figure.savefig(picture, dpi=100)
