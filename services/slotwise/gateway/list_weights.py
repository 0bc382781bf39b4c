"""A list's own weights, as the API and the console show them."""

import datetime as dt

from pydantic import BaseModel, Field

from slotwise.domain.list_weights import ListWeights
from slotwise.runtime.horizon import Horizon

_BEFORE = "_before"


class Score(BaseModel):
    name: str
    value: float
    before: float | None = Field(
        description="Of the weights that these replaced, on the same runs."
    )


class Version(BaseModel):
    version: int
    label: str = Field(description="As in the decision records of the dates that they chose.")
    promoted_at: dt.datetime
    promoted_by: str
    is_playable: bool = Field(description="If not, `mappo` passes over them.")
    scores: list[Score] = Field(description="On held-out runs, as the file records them.")


class Weights(BaseModel):
    in_force: int = Field(description="A version, or 0 for the weights that the installation has.")
    versions: list[Version] = Field(description="The latest first.")


def kept_weights(horizon: Horizon) -> tuple[int, list[ListWeights]]:
    return horizon.weights_choice.value.in_force, list(horizon.weights.values())


def weights_view(in_force: int, kept: list[ListWeights]) -> Weights:
    """It reads the files, so call it after leaving the horizon's lock."""
    versions = sorted(map(_version, kept), key=lambda each: -each.version)
    return Weights(in_force=in_force, versions=versions)


def _version(kept: ListWeights) -> Version:
    from slotwise.marl.own import opened

    weights = opened(kept)
    scores = weights.scores if weights else {}
    return Version(
        **kept.model_dump(exclude={"file_base64", "format"}),
        is_playable=weights is not None,
        scores=[
            Score(name=name, value=value, before=scores.get(name + _BEFORE))
            for name, value in scores.items()
            if not (name.endswith(_BEFORE) and name.removesuffix(_BEFORE) in scores)
        ],
    )
