"""A copy of a table keeps the order of writing, in whatever order the changes reach it."""

from random import Random

import pytest

from slotwise.domain.values import Record
from slotwise.runtime.tables import Tables


class Log(Tables):
    def __init__(self):
        super().__init__()
        self.rows = self.recent("row", Record, 12)


@pytest.mark.parametrize("seed", range(20))
def test_a_copy_of_recent_records_has_their_order(seed):
    random, writer, copy = Random(seed), Log(), Log()
    for _ in range(60):
        for key in (str(random.randrange(20)) for _ in range(random.randrange(6))):
            if random.random() < 0.2:
                writer.rows.pop(key, None)
            else:
                writer.rows[key] = Record()
        changes = sorted(writer.take_changes().items())
        copy.load(dict(random.sample(changes, len(changes))))
        if random.random() < 0.3:
            # A row that comes again has kept its place.
            copy.load({f"row/{key}": writer.rows.dump(key) for key in list(writer.rows)[:1]})
        if random.random() < 0.6:
            assert list(copy.rows) == list(writer.rows)
