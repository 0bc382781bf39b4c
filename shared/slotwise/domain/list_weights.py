"""The weights that were promoted for one list, as the list keeps them."""

import datetime as dt
from typing import Literal

from pydantic import Field

from slotwise.domain.values import Record

# In base64, with its envelope, a file of this size still fits in one message.
MAX_FILE_BYTES = 600_000
VERSIONS_KEPT = 5


class WeightsFile(Record):
    format: Literal[1] = 1
    label: str = Field(description="The set's name and checksum, as decision records give it.")
    file_base64: str = Field(repr=False)


class ListWeights(WeightsFile):
    version: int
    promoted_at: dt.datetime
    promoted_by: str


class WeightsChoice(Record):
    # 0 for the weights that the installation has.
    in_force: int = 0
    latest: int = 0
