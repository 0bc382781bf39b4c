from slotwise.hosting.wiring import *  # noqa: F403
