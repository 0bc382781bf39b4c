from slotwise.domain.metrics import kl_divergence_bits, measure, target_violation
from slotwise.domain.records import Block
from tests.support.lists import case, day, schedule_of


def test_a_day_with_no_target_is_left_out_of_both_measures():
    assert kl_divergence_bits([2, 5, 2], [2, 0, 2]) == 0
    assert target_violation([1, 5, 3], [2, 0, 2]) == 0.5
    assert kl_divergence_bits([4, 0], [2, 2]) == 1
    assert (kl_divergence_bits([], []), target_violation([], [])) == (0, 0)


def test_blocks_in_minutes_are_measured_in_minutes():
    blocks = [Block(block_id="b", date=day(2), minutes=480, target=400)]
    metrics = measure(schedule_of([case("a", minutes=300, booked_block="b")], blocks))
    assert (metrics.v_p, metrics.awt_other, metrics.awt_severe) == (0.25, 2, None)
