"""What a release offered, and today's surface does not."""

from tests.release.surface.schemas import LOWER_LIMITS, UPPER_LIMITS


def _parent(path):
    return path.rpartition(" > ")[0]


def _narrowed(old, new):
    for key in ("types", "values"):
        # To name none is to take any.
        if key in new and (lost := sorted(set(old.get(key, ())) - set(new[key]))):
            yield f"has lost the {key} {', '.join(lost)}. Keep them beside the new ones."
    if old.get("shape", new.get("shape")) != new.get("shape"):
        yield f"was {old['shape']}, and is no longer. Keep it so, and add the new form beside it."
    for key in old.keys() & new.keys() & {*LOWER_LIMITS, *UPPER_LIMITS}:
        if new[key] > old[key] if key in LOWER_LIMITS else new[key] < old[key]:
            yield f"has a {key} of {new[key]}, which was {old[key]}. Take all that was taken."


def breaks(released, today):
    """One line for each, which says what to do. What lay within a lost item is not repeated."""
    found = []
    for path, old in released.items():
        if path in today:
            found += [f"{path} {fault}" for fault in _narrowed(old, today[path])]
        elif _parent(path) in today or _parent(path) not in released:
            found.append(f"{path} is gone. Put it back; a new name may stand beside it.")
    for path, new in today.items():
        is_newly_required = new.get("required") and not released.get(path, {}).get("required")
        if is_newly_required and _parent(path) in released:
            found.append(f"{path} is newly required. Give it a default.")
    return sorted(found)
