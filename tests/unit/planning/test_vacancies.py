"""Cases that are alike share the search for their reasons, and none gets another's answer."""

from random import Random

from slotwise.domain.vocabulary import Rule
from slotwise.planning.fifo import Fifo
from slotwise.planning.planner import Problem
from slotwise.planning.sketch import Sketch
from slotwise.planning.vacancies import Vacancies
from tests.support import lists


def test_a_shared_answer_is_what_the_ledger_says_of_the_case_itself():
    met = set()
    for seed in range(40):
        random = Random(seed)
        schedule = lists.random_list(random, 30, 10, 6, timed=seed % 5 > 0, needs=seed % 3 > 0)
        planned = Fifo().plan(Problem(schedule)).places
        sketch = Sketch.of(schedule, {c: to for c, to in planned.items() if random.random() < 0.6})
        room, vacancies = sketch.room, Vacancies(sketch, {}, ())
        # Those who have a place ask too, and must not leave their own obstacles to others.
        for entry in random.sample(list(schedule.entries.values()), len(schedule.entries)):
            case, kind = entry.case, vacancies.kind(entry.case)
            for column in room.match(case).columns.tolist():
                if room.overnight[column]:
                    continue
                shared = kind.met.get(column) or vacancies.meet(case, kind, column)
                if not sketch.ledger.holds_of(case.case_id):
                    own = sketch.ledger.find([case], room.blocks[column])
                    assert shared == own if isinstance(own, Rule) else not shared.is_hard, seed
                    met.add(shared.code)
    assert met >= {"full", "surgeon_minutes", "no_bed", "overlap", "patient_busy", "planner"}
