"""Which handlers make up each service. Both runtimes are wired from here."""

from collections.abc import Callable, Sequence
from typing import Literal, get_args

from slotwise.runtime.handlers import Consumer
from slotwise.runtime.ports import StateReader

Service = Literal["patient", "policy", "consent", "explanation", "gateway"]
SERVICES: tuple[Service, ...] = get_args(Service)


def consumers_of(service: Service, store: StateReader) -> list[Consumer]:
    """Imports only that service, so that a worker does not load the others' libraries."""
    match service:
        case "patient":
            from slotwise.patient.service import PATIENT

            return [PATIENT]
        case "policy":
            from slotwise.policy.service import policy
            from slotwise.policy.shadow import shadow

            return [policy(store), shadow(store)]
        case "consent":
            from slotwise.consent.service import CONSENT

            return [CONSENT]
        case "explanation":
            from slotwise.explanation import service as explanation

            return explanation.consumers(store)
        case "gateway":
            from slotwise.gateway import app

            return app.consumers(store)


def wire(services: Sequence[Service] = SERVICES) -> Callable[[StateReader], list[Consumer]]:
    """For `Embedded`: these services, all in one process."""
    return lambda store: [each for service in services for each in consumers_of(service, store)]
