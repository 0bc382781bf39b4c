"""Checks that cases which follow one another form chains."""

from collections.abc import Collection, Mapping, Sequence

from slotwise.domain.records import MAX_LINKED_CASES, Case
from slotwise.formats.tables.faults import quoted
from slotwise.formats.tables.rows import Row
from slotwise.formats.tables.table import Table


def check_links(
    table: Table, cases: Sequence[Case], rows: Mapping[str, Row], known: Collection[Case]
) -> None:
    kept = [case for case in known if "after" not in table.columns or case.case_id not in rows]
    leaders = {case.case_id: case.after for case in kept if case.after}
    followers = {leader: follower for follower, leader in leaders.items()}
    ids = rows.keys() | {case.case_id for case in known}
    for case in cases:
        if case.after:
            number = rows[case.case_id][0]
            if case.after not in ids:
                if table.whole:
                    table.fault(number, "after", f"there is no case {quoted(case.after)}")
            elif (other := followers.setdefault(case.after, case.case_id)) != case.case_id:
                cause = f"{quoted(other)} already follows {quoted(case.after)}; only one case can"
                table.fault(number, "after", cause)
            else:
                leaders[case.case_id] = case.after
    # With one follower each, whatever cannot be reached from a chain's head is in a cycle.
    for head in followers.keys() - leaders.keys():
        link: str | None = head
        length = 1
        while (link := followers.get(link or "")) and leaders.pop(link, None):
            if (length := length + 1) == MAX_LINKED_CASES + 1 and link in rows:
                cause = f"at most {MAX_LINKED_CASES} cases can be linked in a row"
                table.fault(rows[link][0], "after", cause)
    for case_id in leaders.keys() & rows.keys():
        cause = f"{quoted(case_id)} would have to follow itself"
        table.fault(rows[case_id][0], "after", cause)
