"""Measures the batched game against the PettingZoo one: `make bench-game`."""

import time
from collections.abc import Callable
from dataclasses import asdict

import numpy as np

from benchmarks.records import figure, record
from slotwise.marl import parallel_env
from slotwise.marl.board import PAPER_PATIENTS, paper_board
from slotwise.marl.game import Game
from slotwise.marl.rules import ACTIONS, PAPER_RULES, SCALE_FREE_RULES, Rules

_BATCH = 1024
_SECONDS = 1.0


def _batched(rules: Rules, rng: np.random.Generator) -> Callable[[], int]:
    def episode() -> int:
        game, steps = Game(paper_board(rng, _BATCH), rules, rng), 0
        game.observe()
        while live := int((~game.finished).sum()):
            game.step(rng.integers(len(ACTIONS), size=game.day.shape))
            game.observe()
            steps += live
        return steps

    return episode


def _single(rules: Rules, rng: np.random.Generator) -> Callable[[], int]:
    env = parallel_env(**asdict(rules))

    def episode() -> int:
        env.reset()
        while env.agents:
            actions = rng.integers(len(ACTIONS), size=PAPER_PATIENTS).tolist()
            env.step(dict(zip(env.agents, actions, strict=True)))
        return env.game.steps

    return episode


def _steps_a_second(episode: Callable[[], int]) -> float:
    """By CPU time, after one episode to warm up."""
    episode()
    steps, started = 0, time.process_time()
    while (elapsed := time.process_time() - started) < _SECONDS:
        steps += episode()
    return steps / elapsed


def main() -> None:
    rng, table = np.random.default_rng(0), {}
    print("Twelve-agent steps a second, with random actions, resets and observations")
    for rules in (PAPER_RULES, SCALE_FREE_RULES):
        batched, single = (_steps_a_second(play(rules, rng)) for play in (_batched, _single))
        print(
            f"{rules.observation:>10}: batched {batched:,.0f}, "
            f"PettingZoo {single:,.0f}, ratio {batched / single:.0f}"
        )
        table[str(rules.observation)] = {
            f"{_BATCH:,} games at once": figure(batched),
            "PettingZoo": figure(single),
            "Ratio": figure(batched / single),
        }
    record("game_speed", "make bench-game", steps=table)


if __name__ == "__main__":
    main()
