"""The faults of replicated servers. The lists must move on while the failed one is still away."""

import signal

from slotwise.hosting.wiring import SERVICES
from tests.stack.chaos.scenario import Chaos


class Failover(Chaos):
    """Its `kafka` is a `KafkaCluster`."""

    def _broker(self, number):
        self._wait(self.kafka.is_in_sync)
        return self.kafka.nodes[int(number)]

    def kill_broker(self, number, *services):
        """These services are killed too, and must start without it."""
        broker = self._broker(number)
        broker.kill()
        for service in services:
            self.services[service].kill()
            self.services[service].start()
        self._carry_on(f"broker {number} killed")
        broker.start().wait_until_ready()

    def stop_broker(self, number):
        broker = self._broker(number)
        broker.stop()
        self._carry_on(f"broker {number} stopped")
        broker.start().wait_until_ready()

    def freeze_broker(self, number):
        """As when its machine loses power: nothing tells the clients."""
        broker = self._broker(number)
        broker.signal(signal.SIGSTOP)
        self._carry_on(f"broker {number} frozen")
        broker.signal(signal.SIGCONT)


FULL = [
    ("kill broker", "0"),
    ("demote the redis primary",),
    ("freeze broker", "1"),
    ("kill the redis primary",),
    ("stop broker", "2"),
    ("freeze the redis primary",),
    ("freeze broker", "0"),
    ("kill broker", "1", *SERVICES),
]
SHORT = [("kill broker", "0"), ("demote the redis primary",)]
