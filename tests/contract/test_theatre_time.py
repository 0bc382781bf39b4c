import pytest

from tests.support.server import block, case, day, event


@pytest.fixture
def ward(server):
    return server.new_list(turnover_minutes=15)


def morning(offset, block_id=None, **fields):
    return block(offset, block_id, **{"start": "08:00", "minutes": 240} | fields)


def starts(ward, kind="offer"):
    return {c: view[kind]["start"] for c, view in ward.cases().items() if view[kind]}


def test_turnover_falls_between_cases_and_not_after_the_last(ward):
    ward.given(morning(3), case("a", minutes=120), case("b", minutes=106), case("c", minutes=105))
    assert starts(ward) == {"a": "08:00", "c": "10:15"}


def test_a_surgeon_is_never_in_two_rooms_at_once(ward):
    rooms = [morning(3, room, room=room) for room in ("r1", "r2")]
    ward.given(*rooms, *(case(c, minutes=120, surgeon="s") for c in "abc"))
    assert starts(ward) == {"a": "08:00", "b": "10:00"}
    assert ward.case("c")["status"] == "waiting"


def test_a_surgeons_daily_minutes_hold_across_blocks(ward):
    limit = event("surgeon.set", surgeon="s", date=day(3), minutes=100)
    ward.given(limit, morning(3), morning(4), *(case(c, minutes=60, surgeon="s") for c in "ab"))
    assert ward.dates("offer") == {"a": day(3), "b": day(4)}


def test_a_block_takes_only_its_own_specialty_and_surgeon(ward):
    blocks = [block(3, specialty="eyes"), block(4, surgeon="other"), block(5)]
    ward.given(*blocks, case("a", specialty="hips", surgeon="s"))
    assert ward.dates("offer") == {"a": day(5)}


def test_a_case_of_unknown_length_is_not_squeezed_into_minutes(ward):
    ward.given(morning(3), case("a"))
    assert ward.case("a")["rule"] == "no_duration"


def test_a_shortened_block_keeps_the_most_urgent_and_moves_them_up(ward):
    ward.given(morning(3), case("routine", minutes=100), case("urgent", 3, minutes=100))
    ward.accept("routine", "urgent")
    ward.given(morning(3, minutes=120))
    assert starts(ward, "booking") == {"urgent": "08:00"}


def test_a_longer_operation_keeps_its_date_and_disturbs_nobody(ward):
    ward.given(morning(3), case("a", minutes=30), case("b", minutes=30))
    ward.accept("a", "b")
    ward.given(event("case.changed", case_id="a", minutes=90))
    assert starts(ward, "booking") == {"a": "09:30", "b": "08:45"}


def test_a_block_moved_to_another_date_needs_new_consent(ward):
    ward.given(block(3), case("a", booked_block="b3"))
    ward.given(block(6, "b3"))
    assert ward.dates("booking") == {}
    assert ward.dates("offer") == {"a": day(6)}


def test_correcting_the_time_zone_keeps_the_time_that_patients_were_told(ward):
    ward.given(morning(3), case("a", minutes=30, booked_block="b3", booked_start="09:00"))
    ward.http.patch(ward.path, json={"timezone": "Europe/Berlin"}).raise_for_status()
    assert ward.case("a")["booking"]["starts_at"] == f"{day(3)}T09:00:00+01:00"


def test_linked_cases_are_booked_together_or_not_at_all(ward):
    ward.given(morning(3), morning(4), case("a", minutes=60), case("b", minutes=60, after="a"))
    assert starts(ward) == {"a": "08:00", "b": "09:15"}
    ward.accept("a")
    assert ward.dates("booking") == {}
    ward.decline("b")
    assert ward.dates("offer") == {"a": day(4), "b": day(4)}
    ward.accept("b", "a")
    assert ward.dates("booking") == {"a": day(4), "b": day(4)}


def test_a_follower_joins_its_booked_leader(ward):
    ward.given(morning(3), morning(4), case("a", minutes=60, booked_block="b4"))
    ward.given(case("b", minutes=60, after="a"))
    assert ward.dates("offer") == {"b": day(4)}
    assert starts(ward) == {"b": "09:15"}


def test_links_that_could_never_be_honoured_are_rejected(ward):
    ward.given(case("a"), case("b", after="a"))
    assert "already follows" in ward.refusal(case("c", after="a"))
    assert "follow itself" in ward.refusal(event("case.changed", case_id="a", after="b"))


def test_of_equal_cases_the_first_listed_gets_the_room_even_if_it_is_the_longer(server):
    ward = server.new_list(planner="lookahead", turnover_minutes=15)
    ward.given(morning(3), case("a", minutes=120), case("b", minutes=106), case("c", minutes=105))
    assert "a" in ward.dates("offer")
    assert len(ward.dates("offer")) == 2
