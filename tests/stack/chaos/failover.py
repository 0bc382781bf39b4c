"""The faults of replicated servers. The lists must move on while the failed one is still away."""

import signal
import time

from slotwise.hosting.wiring import SERVICES
from tests.stack.chaos.scenario import Chaos


class Failover(Chaos):
    """Its `kafka` is a `KafkaCluster`, and its `redis` a `RedisPair`."""

    def _carry_on(self, fault):
        began = time.monotonic()
        # Twice, as what was under way may yet arrive.
        self._until_lists_move("consent")
        self._until_lists_move("consent")
        self.outcome.failovers[fault] = time.monotonic() - began
        self._until_all_is_well()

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

    def _fall_behind(self):
        self.redis.cut_off_the_replica()
        self._until_lists_move("consent")

    def _move_redis(self):
        self.redis.move_the_address()
        self.services.redis.connection_pool.disconnect()

    def kill_the_redis_primary(self):
        self._fall_behind()
        self.redis.primary.kill()
        self._move_redis()
        self._carry_on("Redis killed")
        self.redis.replica.start().wait_until_ready()
        self.redis.replicate()

    def freeze_the_redis_primary(self):
        self._fall_behind()
        self.redis.primary.signal(signal.SIGSTOP)
        self._move_redis()
        self._carry_on("Redis frozen")
        self.redis.replica.signal(signal.SIGCONT)
        self.redis.replicate()

    def demote_the_redis_primary(self):
        """As for maintenance. It becomes a replica, and keeps its clients."""
        self._fall_behind()
        self._move_redis()
        self.redis.replicate()
        self._carry_on("Redis demoted")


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
SHORT = [("kill broker", "0"), ("demote the redis primary",), ("kill the redis primary",)]
