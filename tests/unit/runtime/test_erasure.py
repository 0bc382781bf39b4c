"""Nothing in a later backup names an erased case."""

from contextlib import closing

import pytest

from slotwise.hosting.wiring import wire
from slotwise.messages import hospital
from slotwise.runtime import backups
from slotwise.runtime.embedded import Embedded
from slotwise.runtime.erasure import mentions
from tests.support.ward import LIST, block, case, send, statuses

GONE = "c-1042"


@pytest.mark.parametrize("follower_is_closed", [True, False])
def test_an_erased_id_is_nowhere_in_a_later_backup(follower_is_closed):
    with closing(Embedded(None, wire())) as runtime:

        def given(event_id, data):
            send(runtime, data, id=event_id, actor="desk")
            runtime.drain()

        def naming_it():
            folds = backups.back_up(runtime, LIST).folds
            rows = ((name, *row) for name, saved in folds.items() for row in saved.records.items())
            return [row for row in rows if GONE in "".join(row)]

        given("1", hospital.ListConfigured(planner="fifo"))
        given("2", block(2, cases=5))
        given(f"order-{GONE}", case(GONE))
        given(f"again-{GONE}", case(GONE))
        given(f"after-{GONE}", case("follower", after=GONE))
        given(f"room-for-{GONE}", block(3, cases=5))
        if follower_is_closed:
            given("3", hospital.CaseWithdrawn(case_id="follower"))
        given(f"withdraw-{GONE}", hospital.CaseWithdrawn(case_id=GONE))
        assert len({fold for fold, *_ in naming_it()}) >= 4

        given(f"erase-{GONE}", hospital.CaseErased(case_id=GONE))
        assert naming_it() == []
        given(f"order-{GONE}", case(GONE))
        assert GONE not in statuses(runtime), "a repeat does not bring it back"


def test_another_id_that_only_begins_alike_is_no_mention():
    assert mentions("order_c-1042.2", GONE)
    assert not mentions("order-c-10420", GONE)
    assert not mentions("pas-7", "7")
