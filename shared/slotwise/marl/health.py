"""The paper's twelve health categories, as tables indexed by `Case.category`."""

import numpy as np

from slotwise.domain.records import CATEGORIES
from slotwise.domain.settings import Priority
from slotwise.marl.protocol import Bools, Ints

_CATEGORY = np.arange(CATEGORIES)
URGENCY = _CATEGORY // 4 + 1
COMPLETENESS = _CATEGORY // 2 % 2
COMPLEXITY = _CATEGORY % 2
K = np.maximum(1, (COMPLEXITY + 1 - COMPLETENESS) * URGENCY)
WORSENED = np.where(URGENCY < 3, _CATEGORY + 4, _CATEGORY)

WEIGHT: dict[Priority, Ints] = {"paper": K, "urgency": 3 ** (URGENCY - 1)}
SEVERE: dict[Priority, Bools] = {"paper": K > 3, "urgency": URGENCY == 3}
