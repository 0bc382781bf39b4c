"""The reasons that are neither gates nor capacities: of a whole group, or a planner's choice."""

from slotwise.domain.vocabulary import Rule, Stage, Wording

Rule.define(
    "stale",
    Stage.CASE,
    Wording("the case or the block has changed since this was planned", "a new plan"),
)
Rule.define(
    "linked",
    Stage.LINK,
    Wording(
        "it cannot be placed together with its linked case",
        "a place that suits its linked case too",
        "your operation had to be planned together with a linked operation",
    ),
)
Rule.define(
    "held_back",
    Stage.CHOICE,
    Wording(
        "the free room is held back until nearer its date, and will then be offered in turn",
        "an override into a block that is not being offered yet",
        "we were not yet offering dates so far ahead",
    ),
)
Rule.define(
    "held",
    Stage.CHOICE,
    Wording(
        "the free room is held for more urgent patients",
        "an override into the held room",
        "the free time was kept for urgent care",
    ),
)
Rule.define(
    "target",
    Stage.CHOICE,
    Wording(
        "there is room, but only above the theatre time's target",
        "a higher target for the block",
        "the theatre had reached its planned workload",
    ),
)
Rule.define(
    "preference",
    Stage.CHOICE,
    Wording(
        "there is room, but the patient prefers other weekdays",
        "dropping the patient's preferred weekdays",
        "the weekday was not one that you prefer",
    ),
)
Rule.define(
    "planner",
    Stage.CHOICE,
    Wording(
        "there is room, but the planner did not choose it",
        "an override into the free room",
        "there was room, but our planning did not choose it",
    ),
)
