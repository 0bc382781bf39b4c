"""One list's limits and what is promised against them, from what was sent and what was told."""

import datetime as dt
from collections import defaultdict

# Far more changes of a limit than a sender's undo reaches back over.
_UNDOS_KEPT = 1000


def places_of(entry):
    """Its booked and its offered block."""
    return tuple(entry[kind] and entry[kind]["place"]["block_id"] for kind in ("booking", "offer"))


def _pools(entry):
    """What it takes as booked, and if its offer is accepted; each with the operation's date."""
    booking, offer = entry["booking"], entry["offer"]
    for state, held in (("booked", booking), ("promised", offer or booking)):
        if held:
            date = held["place"]["date"]
            yield (state, "block", held["place"]["block_id"]), date
            for need in entry["case"]["needs"]:
                for later in range(int(need.partition(":")[2].removesuffix("d"))):
                    night = dt.date.fromisoformat(date) + dt.timedelta(days=later)
                    yield (state, "beds on", night.isoformat()), date


class Occupancy:
    def __init__(self):
        self.places = {}
        self._today = ""
        self._limits, self._before = {}, {}
        # By pool, the date of each case in it; and by case, its pools.
        self._holders, self._held = defaultdict(dict), {}
        self._changed = set()

    def hear(self, told):
        data = told["data"]
        if told["type"] == "case.forgotten":
            self._drop(data["case_id"])
        elif entry := data.get("entry"):
            self._drop(case_id := entry["case"]["case_id"])
            if told["type"] != "case.left":
                self.places[case_id], self._held[case_id] = places_of(entry), dict(_pools(entry))
                for pool, date in self._held[case_id].items():
                    self._holders[pool][case_id] = date
                    self._changed.add(pool)

    def _drop(self, case_id):
        self.places.pop(case_id, None)
        for pool in self._held.pop(case_id, ()):
            del self._holders[pool][case_id]
            if not self._holders[pool]:
                del self._holders[pool]

    def apply(self, sent):
        """An event that the list said it had applied."""
        kind, data = sent["type"].partition(".")[0], sent["data"]
        if kind == "clock":
            self._today = max(self._today, data["now"][:10])
        elif kind == "block":
            self._limit(sent["id"], (kind, data["block_id"]), data.get("cases"))
        elif kind == "closure":
            self._limit(sent["id"], (kind, data["closure_id"]), data.get("from"))
        elif kind == "resource":
            self._limit(sent["id"], (kind, ""), data["capacity"])
        elif kind == "event" and data["event_id"] in self._before:
            self._limit(sent["id"], *self._before[data["event_id"]])

    def _limit(self, event_id, key, value):
        self._before[event_id] = key, self._limits.pop(key, None)
        if len(self._before) > _UNDOS_KEPT:
            del self._before[next(iter(self._before))]
        if value is not None:
            self._limits[key] = value
        if value is not None and key[0] == "closure":
            self._limits = {
                k: v for k, v in self._limits.items() if k[0] != "closure" or v >= self._today
            }
        self._changed.update(self._holders)

    def excesses(self):
        """Since the last call. What is under way or over can no longer be sent away."""
        changed, self._changed = self._changed, set()
        for pool in changed:
            state, kind, name = pool
            dates = self._holders.get(pool, {}).values()
            if (last := max(dates, default="")) <= self._today:
                continue
            limit = self._limits.get((kind, name) if kind == "block" else ("resource", ""), 0)
            if kind == "block" and last in self._limits.values():
                limit, name = 0, f"{name}, which is closed,"
            if len(dates) > limit:
                yield f"{kind} {name} has {len(dates)} of {limit} {state}"
