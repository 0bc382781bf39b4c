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
        "we had to plan your operation together with another one",
    ),
)
Rule.define(
    "held_back",
    Stage.CHOICE,
    Wording(
        "the free room is held back until nearer its date, and will then be offered in turn",
        "a booking by hand further ahead",
        "we had not yet started booking that far ahead",
    ),
)
Rule.define(
    "held",
    Stage.CHOICE,
    Wording(
        "the free room is held for more urgent patients",
        "a booking by hand into the held room",
        "we had to keep some time free for urgent operations",
    ),
)
Rule.define(
    "target",
    Stage.CHOICE,
    Wording(
        "there is room, but only above the theatre time's target",
        "a higher target for the block",
        "the theatre was already as busy as we plan for",
    ),
)
Rule.define(
    "preference",
    Stage.CHOICE,
    Wording(
        "there is room, but the patient prefers other weekdays",
        "dropping the patient's preferred weekdays",
        "the day of the week was not one that you had asked for",
    ),
)
Rule.define(
    "planner",
    Stage.CHOICE,
    Wording(
        "there is room, but it has not been offered",
        "a booking by hand into the free room",
        "we had to balance our theatre time across the whole waiting list",
    ),
)
