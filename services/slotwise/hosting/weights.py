"""How a command reads and promotes a list's own weights, through a gateway."""

from urllib.parse import urlencode

import orjson

from slotwise.hosting.reaching import ask_gateway
from slotwise.marl.weights import WeightSet, parse


def weights_in_force(url: str, list_id: str, token: str) -> WeightSet | None:
    """None if the list has those of its installation."""
    path = f"/v1/lists/{list_id}/weights"
    if not (version := orjson.loads(ask_gateway("GET", url, path, token))["in_force"]):
        return None
    return parse(ask_gateway("GET", url, f"{path}/{version}", token), f"version {version}")


def promote(
    url: str, list_id: str, token: str, weights: WeightSet, *, replaces: WeightSet | None
) -> int:
    """Gives the new version. It is refused unless `replaces`, which it beat, is still in force."""
    query = urlencode({"replaces": replaces.label if replaces else "none"})
    path = f"/v1/lists/{list_id}/weights?{query}"
    return int(orjson.loads(ask_gateway("POST", url, path, token, weights.to_bytes()))["in_force"])
