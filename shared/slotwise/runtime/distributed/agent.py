"""The Faust agent that feeds one consumer's runner, and publishes and commits for it."""

import asyncio
import concurrent.futures
from collections.abc import Coroutine, Mapping, Sequence
from typing import Any, TypeVar, cast

import faust
from aiokafka.errors import KafkaError
from faust.exceptions import ProducerSendError
from faust.types import TP

from slotwise.messages.envelope import Topic
from slotwise.runtime.distributed.config import KafkaConfig
from slotwise.runtime.distributed.ports import Committed, Written
from slotwise.runtime.distributed.runner import Runner
from slotwise.runtime.distributed.topics import TIMEOUT_SECONDS, Layout, partition_of
from slotwise.runtime.distributed.transport import App, Consumer
from slotwise.runtime.folding import Incoming
from slotwise.runtime.ports import Outgoing, Unavailable

T = TypeVar("T")


class Agent:
    """Made on the event loop. The runner's thread calls it, as its `Producer` and `Group`."""

    def __init__(
        self,
        config: KafkaConfig,
        layouts: Mapping[Topic, Layout],
        runner: Runner,
        pace_seconds: float,
    ) -> None:
        self._loop = asyncio.get_running_loop()
        self._runner = runner
        self._layouts = layouts
        self._names = {topic: config.topic(topic) for topic in Topic}
        self._topic = self._names[runner.consumer.topic]
        self.app = App(config, runner.consumer.name, pace_seconds, runner.is_backed_up)
        # Without acks Faust commits nothing: the runner does, once a step is durable.
        channel = self.app.topic(self._topic, acks=False, allow_empty=True)
        self.app.agent(channel, name=runner.consumer.name)(self._feed)
        self.app.on_partitions_assigned.connect(cast(Any, self._on_assigned))

    async def _feed(self, stream: faust.StreamT[Any]) -> None:
        """Nothing here can raise. An exception in an agent would skip its message."""
        async for event in stream.events():
            self._runner.deliver(cast(list[tuple[int, Incoming]], event.message.value))

    async def _on_assigned(self, _: object, assigned: set[TP], **__: object) -> None:
        # A partition is kept until it is known to be another's. Two owners at once do no harm,
        # and a worker that keeps its partitions keeps its lists in memory.
        self._runner.assign([each.partition for each in assigned])

    def _call(self, coroutine: Coroutine[Any, Any, T], seconds: float | None) -> T:
        future = asyncio.run_coroutine_threadsafe(coroutine, self._loop)
        try:
            return future.result(seconds)
        except (KafkaError, TimeoutError, concurrent.futures.CancelledError) as error:
            future.cancel()
            raise Unavailable(f"Kafka cannot be used now ({type(error).__name__})") from error

    def publish(self, messages: Sequence[Outgoing | Written]) -> None:
        if messages:
            # The producer retries for as long as the broker is away.
            self._call(self._send(messages), None)

    async def _send(self, messages: Sequence[Outgoing | Written]) -> None:
        send, deliveries = self.app.producer.send, []
        try:
            for message in messages:
                topic, key, value = message[:3]
                if isinstance(message, Written):
                    partition = message.partition
                else:
                    partition = partition_of(key, self._layouts[topic].partitions)
                # This only queues the message.
                deliveries.append(
                    await send(self._names[topic], key.encode(), value, partition, None, None)
                )
        except ProducerSendError as error:
            raise Unavailable("Kafka is not taking messages") from error
        try:
            for delivery in deliveries:
                await delivery
        except KafkaError as error:
            raise Refused(f"Kafka refused a message ({type(error).__name__})") from error

    def committed(self, partition: int) -> Committed | None:
        consumer = cast(Consumer, self.app.consumer)
        return self._call(consumer.committed_at(self._topic, partition), TIMEOUT_SECONDS)

    def commit(self, offsets: Mapping[int, int]) -> bool:
        consumer = cast(Consumer, self.app.consumer)
        try:
            self._call(consumer.commit_at(self._topic, offsets), 1)
        except Unavailable:
            return False
        return True

    def has_stopped_fetching(self) -> bool:
        return cast(Consumer, self.app.consumer).has_stopped_fetching()

    async def leave(self) -> None:
        """Tell the group, so that the partitions move now and not after its time-out."""
        await cast(Consumer, self.app.consumer).leave_group()


class Refused(Exception):
    """The producer's sequence has a hole, and only a new process has a sound one."""
