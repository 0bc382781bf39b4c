"""What learning adds: trained agents, untrained ones and the best greedy rule, behind one guard."""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.records import Cell, figure, record
from slotwise.lab.hospital.scores import MEASURES
from slotwise.lab.measures import estimate
from slotwise.marl.hospital.game import Bidding, HospitalGame
from slotwise.marl.hospital.greedy import Greedy
from slotwise.marl.hospital.scores import scores
from slotwise.marl.hospital.teams import usual_hospital
from slotwise.marl.recipes import hospital
from slotwise.marl.training.trainer import Trainer
from slotwise.marl.weights import load, shipped

_TEAMS, _HOSPITALS, _TUNING_HOSPITALS = 6, 150, 20
_TRIED = {
    "reserve": (1.8, 2.1, 2.4, 2.7, 3),
    "most_kept": (0.2, 0.25, 0.3, 0.35, 0.45),
    "release_days": (0, 1, 2),
    "lead_days": (0, 2, 4),
    "scrap_days": (0.1, 0.5, 2, 6),
    "volunteer_days": (4, 14, 42, 120),
}
_ROWS = {key: (title, places) for key, title, places, _ in MEASURES} | {
    "overruled": ("Overruled by the guard, % of offers", 1),
    "reward": ("Reward of a team, hours", 1),
}


def _play(bidding: Bidding, seed: int, hospitals: int) -> list[dict[str, float]]:
    # Training's generators are seeded with pairs.
    rng = np.random.default_rng([seed, 0, 2])
    teams = [team for _ in range(hospitals) for team in usual_hospital(rng, _TEAMS)]
    rewards = (game := HospitalGame(teams, rng)).play(bidding)
    parts = (slice(first, first + _TEAMS) for first in range(0, len(teams), _TEAMS))
    return [scores(game, part) | {"reward": float(rewards[part].mean())} for part in parts]


def best_greedy() -> Greedy:
    """By a search of one constant at a time, on hospitals that are not scored."""
    rewards: dict[Greedy, float] = {}

    def reward(rule: Greedy) -> float:
        if rule not in rewards:
            runs = _play(rule, 1, _TUNING_HOSPITALS)
            rewards[rule] = sum(run["reward"] for run in runs)
        return rewards[rule]

    best = Greedy()
    for name, values in _TRIED.items():
        best = max((replace(best, **{name: value}) for value in values), key=reward)
    return best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weights", type=Path, help="(default: the shipped set)")
    path = parser.parse_args().weights
    trained = load(path) if path else shipped(hospital.NAME)
    table: dict[str, dict[str, Cell]] = {}
    policies: dict[str, Bidding] = {
        "Untrained": Trainer(hospital.recipe(), trained.seed).agents().bids,
        "Best greedy": best_greedy(),
        "Trained": trained.agents.bids,
    }
    print(policies["Best greedy"])
    for name, bidding in policies.items():
        runs = _play(bidding, 2, _HOSPITALS)
        for key in runs[0]:
            (title, places), found = _ROWS[key], estimate([run[key] for run in runs])
            table.setdefault(title, {})[name] = figure(found.mean, places, found.margin)
    for title, row in table.items():
        print(title, *row.values())
    record("hospital_agents", "make bench-hospital-agents", policies=table)


if __name__ == "__main__":
    main()
