"""The hospital game. All that needs its compiled kernel is in this file, so it compiles once."""

import datetime as dt
import doctest

import numpy as np
import pytest
from pettingzoo.test import parallel_api_test

from slotwise.domain import rules
from slotwise.domain.entry import Booking, Entry, Offer, Placement
from slotwise.domain.errors import InputError
from slotwise.domain.records import Block
from slotwise.domain.values import EPOCH
from slotwise.marl import hospital_env, load_agents
from slotwise.marl.hospital import bidding
from slotwise.marl.hospital.bidding import NOBODY
from slotwise.marl.hospital.game import HospitalGame, winners
from slotwise.marl.hospital.greedy import Greedy
from slotwise.marl.hospital.reward import Reward
from slotwise.marl.hospital.scores import scores
from slotwise.marl.hospital.teams import SETTINGS, Team, random_team, usual_hospital
from slotwise.marl.weights import shipped
from slotwise.planning.lookahead.diary import Diary
from slotwise.planning.mappo.bidders import Bidders
from slotwise.planning.mappo.floors import Floor
from slotwise.planning.objective import Objective
from slotwise.planning.sketch import Sketch
from tests.support import lists

AGENTS = shipped("hospital").agents


def played(bids, hospitals=10, seed=7, traits=None, **options):
    rng = np.random.default_rng(seed)
    teams = [t.model_copy(update=traits) for _ in range(hospitals) for t in usual_hospital(rng)]
    game = HospitalGame(teams, rng, **options)
    return game.play(bids), scores(game)


def never(features, category):
    return np.full(len(features), -1.0)


def test_the_shipped_agents_beat_the_greedy_rule_and_seldom_need_the_guard():
    (rewards, found), (greedy_rewards, _) = played(AGENTS.bids), played(Greedy())
    gains = rewards - greedy_rewards
    assert gains.mean() > 2 * gains.std() / len(gains) ** 0.5
    assert found["overruled"] < 5
    assert found["used"] > 74


def test_where_many_cases_are_urgent_the_shipped_agents_still_fill_the_theatres():
    _, found = played(AGENTS.bids, traits={"urgent": 0.3})
    assert found["used"] > 75.5
    assert found["urgent"] < 14


def test_the_guard_alone_books_the_severe_and_few_others():
    _, found = played(never, hospitals=1)
    assert found["overruled"] == 100
    assert found["used"] < 45


def test_a_seed_gives_the_same_game_and_a_reward_only_its_price():
    rewards, found = played(Greedy(), 1, days=40)
    assert played(Greedy(), 1, days=40)[0].tolist() == rewards.tolist()
    assert played(Greedy(), 1, seed=8, days=40)[1] != found
    dearer, same = played(Greedy(), 1, days=40, reward=Reward(offers=1))
    assert same == found
    assert (dearer < rewards).all()


def as_schedule(game):
    """The first game's state as a real list, and each of its open cases' ids."""
    run, cases, blocks = game.runs[0], game.cases[0], game.blocks[0]

    def date(day):
        return lists.day(int(day - run["today"]))

    real = {
        at: Block(
            block_id=f"b{at}", date=date(b["day"]), start="08:00", minutes=int(b["size"]) - 15
        )
        for at, b in list(enumerate(blocks))[run["first"] : run["last"]]
        if b["size"]
    }
    indexes = game.queues[0, : run["open_cases"]].tolist()
    listed = [
        lists.case(
            f"c{index}",
            int(case["category"] // 4 + 1),
            minutes=int(case["slot"]) - 15,
            listed=date(case["listed"]),
            due=date(case["due"]),
            short_notice=bool(case["is_volunteer"]),
        )
        for index in sorted(indexes)
        for case in [cases[index]]
    ]
    schedule = lists.schedule_of(listed, real.values(), **dict(SETTINGS))

    def place(index, at):
        block = blocks[at]
        start = block["start"][block["holder"][: block["holds"]].tolist().index(index)]
        opens = SETTINGS.minute(real[at].date, dt.time(8))
        return Placement(block_id=f"b{at}", date=real[at].date, start_minute=opens + int(start))

    for index in indexes:
        case, fields = cases[index], {}
        if case["booking"] != NOBODY:
            fields["booking"] = Booking(
                place=place(index, case["booking"]), revision=1, offer_id=""
            )
        if case["offer"] != NOBODY:
            times = {"made_at": EPOCH, "expires_at": EPOCH}
            fields["offer"] = Offer(
                place=place(index, case["offer"]), revision=1, offer_id="", **times
            )
        declined = tuple(map(date, case["refused"][: case["refusals"]]))
        listing = schedule.entries[f"c{index}"].case
        schedule.put_entry(Entry(case=listing, declined=declined, **fields))
    return schedule, place


def test_the_games_offers_keep_the_real_rules_and_the_planner_sees_what_its_agents_saw():
    game, checked = HospitalGame([Team(backlog_weeks=6)], np.random.default_rng(3), days=45), 0
    run = game.runs[0]
    while (call := game.observe()).category.size:
        chosen = winners(call.by_seat(Greedy()(call.features, call.category)))
        if chosen[0] == NOBODY or run["offers"] % 3:
            game.step(chosen)
            continue
        (schedule, place), at, today = as_schedule(game), int(run["at"]), int(run["today"])
        ids = [f"c{index}" for index in game.bidders[0, : run["bidders"]]]

        diary = Diary(Sketch(schedule), Objective(schedule))
        diary.open(dict.fromkeys(columns := list(range(len(diary.room.blocks))), 0))
        known = {n: run[n].item() for n in bidding.Outlook.__slots__[3:12]}
        queue = Bidders(diary.room).among(schedule.entries)
        floor = Floor(diary, columns, bidding.Outlook(0, 0, len(columns), **known), queue)
        floor.survey(queue)
        # This one is taken at the start of a round, and the planner's has just been.
        floor.outlook.crowding = run["crowding"]
        column = diary.room.column[f"b{at}"]
        bidding.open_call(floor.outlook)
        seats, count, is_all = [0] * bidding.MOST_BIDDERS, 0, False
        for index in (*floor.able(column, severe=True), *floor.able(column, severe=False)):
            if not is_all:
                count, is_all = bidding.admit(
                    floor.outlook, floor.queue[index], index, seats, count
                )
        assert [floor.queue[index].case_id for index in seats[:count]] == ids
        assert floor.features(column, seats[:count]) == pytest.approx(call.features, abs=1e-5)

        before = game.cases[0]["offer"].copy()
        game.step(chosen)
        for index in np.flatnonzero((game.cases[0]["offer"] == at) & (before != at)).tolist():
            if run["today"] == today:
                offered = {f"c{index}": place(index, at)}
                assert rules.check_offers(schedule, schedule.ledger, offered) is None
                checked += 1
    assert checked > 15


def test_random_hospitals_never_overfill_a_block_or_its_beds():
    rng = np.random.default_rng(0)
    teams = [random_team(rng).model_copy(update={"need_beds": 0.5}) for _ in range(40)]
    game = HospitalGame(teams, rng, days=50)
    game.play(lambda features, _: rng.normal(1, 1, len(features)))
    for team, cases, blocks in zip(teams, game.cases, game.blocks, strict=True):
        assert blocks["holds"].any()
        for block in blocks[blocks["holds"] > 0]:
            own, starts = cases[block["holder"][: block["holds"]]], block["start"][: block["holds"]]
            assert (starts + own["slot"] <= [*starts[1:], block["size"]]).all()
            assert own["needs_bed"].sum() <= team.beds


def test_the_environment_keeps_pettingzoos_contract():
    parallel_api_test(hospital_env(teams=[Team(backlog_weeks=1)], days=12), num_cycles=2000)


def test_agents_earn_in_the_environment_what_they_earn_in_the_game():
    teams = [Team(backlog_weeks=3), Team(backlog_weeks=2)]
    env, total = hospital_env(teams=teams, days=30), np.zeros(2)
    agents, (observations, infos) = load_agents("hospital"), env.reset(seed=5)
    while env.agents:
        assert all(env.observation_space(a).contains(o) for a, o in list(observations.items())[:3])
        observations, rewards, *_, infos = env.step(agents(observations, infos))
        for team, reward in {int(agent.split("_")[1]): r for agent, r in rewards.items()}.items():
            total[team] += reward
    assert total == pytest.approx(
        HospitalGame(teams, np.random.default_rng(5), 30).play(AGENTS.bids)
    )


@pytest.mark.parametrize(
    ("misuse", "cause"),
    [
        (lambda env: env.reset(options={"team": []}), "no option 'team'"),
        (lambda env: env.reset(options={"teams": []}), "at least one team"),
        (lambda env: env.reset(options={"teams": [3]}), "list of Team"),
        (lambda env: env.step({"nobody": 1}), "no such agent"),
        (lambda env: env.step(dict.fromkeys(env.agents, np.nan)), "finite number"),
        (lambda env: env.game.step(np.array([99])), "one of its bidders"),
        (lambda env: hospital_env(days=0), "from 1 to"),
    ],
)
def test_misuse_is_refused_with_its_cause(misuse, cause):
    with pytest.raises(InputError, match=cause):
        misuse(hospital_env(teams=[Team()], days=5))


def test_the_manuals_examples_run():
    found = doctest.testfile("docs/agents.md", module_relative=False, encoding="utf-8")
    assert (found.failed, found.attempted > 5) == (0, True)
