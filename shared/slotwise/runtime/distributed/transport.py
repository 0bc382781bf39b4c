"""Faust's Kafka driver, changed where its defaults would lose messages, stall or crash.

This reaches into Faust and aiokafka, which is why both are pinned to one release.
"""

import asyncio
import dataclasses
import logging
import math
from collections.abc import Callable, Mapping
from typing import Any

import aiokafka
import faust
from aiokafka.errors import KafkaError
from aiokafka.structs import OffsetAndMetadata, TopicPartition
from faust.transport.drivers import aiokafka as driver

from slotwise.runtime.distributed.config import KafkaConfig
from slotwise.runtime.distributed.log import BATCH_BYTES, incoming
from slotwise.runtime.distributed.loops import new_loop
from slotwise.runtime.distributed.ports import Committed
from slotwise.runtime.distributed.topics import TIMEOUT_SECONDS

# Faust's services log under their class's module, and would report each of their own steps.
logging.getLogger(__name__).setLevel(logging.ERROR)

# Kept with a committed offset. Tools that reset a group's offsets leave it out.
_OUR_COMMIT = "slotwise:published"
_FETCH_MESSAGES = 1000
_LONG_POLL_MS = 500
_GATHER_BYTES = 100_000
_BACKED_UP_SECONDS = 0.01


def _report_unless_kafkas(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """A commit that we stopped waiting for may fail later, and is made again anyway."""
    if not isinstance(context.get("exception"), KafkaError):
        loop.default_exception_handler(context)


class _ConsumerThread(driver.AIOKafkaConsumerThread):
    def _create_worker_consumer(self, transport: driver.Transport) -> aiokafka.AIOKafkaConsumer:
        consumer = super()._create_worker_consumer(transport)
        # Faust would hand over the events of a sender's aborted transaction.
        consumer._isolation_level = "read_committed"
        # A partition that misses one long poll waits it out, and Faust's last 1.5 s.
        consumer._fetch_max_wait_ms = _LONG_POLL_MS
        self.thread_loop.set_exception_handler(_report_unless_kafkas)
        return consumer

    def verify_event_path(self, now: float, tp: Any) -> None:
        """Faust would report an idle partition as stuck. The lag gauge says what is."""


class Consumer(driver.Consumer):
    app: "App"
    _has_failed = False

    def has_stopped_fetching(self) -> bool:
        """Faust and aiokafka each fetch in a task that can end without ending anything else."""
        fetcher = getattr(self._thread._consumer, "_fetcher", None)
        return self._has_failed or bool(fetcher and fetcher.error_future.done())

    async def _drain_messages(self, fetcher: Any) -> None:
        try:
            await super()._drain_messages(fetcher)
        except Exception:
            self._has_failed = True
            raise

    def _new_consumer_thread(self) -> _ConsumerThread:
        return _ConsumerThread(self, loop=self.loop, thread_loop=new_loop(), beacon=self.beacon)

    async def _getmany(self, active_partitions: Any, timeout: float) -> Any:
        """A whole fetch as one event: Faust's cost for each is more than that of folding it."""
        if self.app.is_backed_up():
            await asyncio.sleep(_BACKED_UP_SECONDS)
            return {}
        fetched = await self._in_thread(self._fetch, set(active_partitions), timeout)
        if not fetched:
            return {}
        messages = [
            (where.partition, incoming(record))
            for where, records in fetched.items()
            for record in records
        ]
        where, records = fetched.popitem()
        return {where: [dataclasses.replace(records[-1], value=messages)]}

    async def _fetch(self, partitions: set[Any], timeout: float) -> Any:
        """While messages keep coming, the broker gathers them for a moment before it answers."""
        consumer, pace = self._thread._ensure_consumer(), self.app.pace_seconds
        fetcher = consumer._fetcher
        patience = 3 * pace if fetcher._fetch_min_bytes > 1 else timeout
        fetched = await self._thread._fetch_records(consumer, partitions, patience, _FETCH_MESSAGES)
        fetcher._fetch_min_bytes = _GATHER_BYTES if fetched else 1
        fetcher._fetch_max_wait_ms = int(pace * 1000) if fetched else _LONG_POLL_MS
        return fetched

    async def perform_seek(self) -> None:
        """Only a hint of where to fetch from, so a broker that is away need not end the process."""
        try:
            await asyncio.wait_for(super().perform_seek(), 5)
        except (KafkaError, TimeoutError):
            self.log.info("fetching from the present position instead of the committed one")

    async def _in_thread(self, call: Callable[..., Any], *arguments: Any) -> Any:
        """Not through Faust's queue of calls, where it would wait behind a fetch."""
        future = asyncio.run_coroutine_threadsafe(call(*arguments), self._thread.thread_loop)
        return await asyncio.wrap_future(future)

    async def committed_at(self, topic: str, partition: int) -> Committed | None:
        where = TopicPartition(topic, partition)
        coordinator = self._thread._ensure_consumer()._coordinator
        found = (await self._in_thread(coordinator.fetch_committed_offsets, [where])).get(where)
        if found is None or found.offset < 0:
            return None
        return Committed(found.offset, found.metadata == _OUR_COMMIT)

    async def commit_at(self, topic: str, offsets: Mapping[int, int]) -> None:
        """Faust's own commit passes over failed messages, and crashes if the broker is away."""
        positions = {
            TopicPartition(topic, partition): OffsetAndMetadata(offset, _OUR_COMMIT)
            for partition, offset in offsets.items()
        }
        await self._in_thread(self._thread._ensure_consumer().commit, positions)

    async def leave_group(self) -> None:
        if consumer := self._thread._consumer:
            await self._in_thread(consumer._coordinator.close)


class _Producer(driver.Producer):
    def _settings_extra(self) -> Mapping[str, Any]:
        # Readers drop whatever is not later than what they have, so a batch must never be skipped.
        return {"acks": "all", "enable_idempotence": True}

    def _new_producer(self, transactional_id: str | None = None) -> aiokafka.AIOKafkaProducer:
        producer = super()._new_producer(transactional_id)
        # Even an idempotent producer gives a batch up if its partition has no leader for a while.
        producer._message_accumulator._batch_ttl = math.inf
        return producer


class _Transport(driver.Transport):
    Consumer = Consumer
    Producer = _Producer


class App(faust.App):
    """One consumer group. It has no web server, no tables and no files."""

    def __init__(
        self,
        config: KafkaConfig,
        consumer: str,
        pace_seconds: float,
        is_backed_up: Callable[[], bool],
    ) -> None:
        super().__init__(config.group(consumer), **faust_settings(config))
        self.pace_seconds = pace_seconds
        self.is_backed_up = is_backed_up

    def _new_transport(self) -> _Transport:
        return _Transport(self.conf.broker_consumer, self)

    def _new_producer_transport(self) -> _Transport:
        return _Transport(self.conf.broker_producer, self)

    def _create_directories(self) -> None:
        pass


def faust_settings(config: KafkaConfig) -> dict[str, Any]:
    session = config.kafka_session_seconds
    return {
        "broker": [f"kafka://{address}" for address in config.kafka_bootstrap.split(",")],
        "broker_client_id": "slotwise",
        "broker_credentials": _credentials(config),
        "broker_session_timeout": session,
        "broker_heartbeat_interval": min(1, session / 4),
        "broker_rebalance_timeout": session,
        "broker_request_timeout": session + 5,
        # A slow planner or language model holds back fetching, and is no reason to leave the group.
        "broker_max_poll_interval": 86_400,
        "broker_max_poll_records": _FETCH_MESSAGES,
        "consumer_auto_offset_reset": "earliest",
        "key_serializer": "raw",
        "value_serializer": "raw",
        "producer_linger": 0,
        "producer_max_batch_size": BATCH_BYTES,
        "producer_max_request_size": 1_048_000,
        # A broker that falls silent costs up to three of these, and a repeat has no second effect.
        "producer_request_timeout": TIMEOUT_SECONDS,
        "stream_recovery_delay": 0.01,
        "stream_wait_empty": False,
        # With no standbys Faust deals the partitions out evenly, and needs no leader's topic.
        "table_standby_replicas": 0,
        "topic_allow_declare": False,
        "topic_disable_leader": True,
        "web_enabled": False,
    }


def _credentials(config: KafkaConfig) -> Any:
    tls = config.kafka_tls()
    if config.kafka_password is None:
        return faust.SSLCredentials(tls) if tls else None
    # Given to the app instead, the TLS context is ignored and the password sent in the clear.
    return faust.SASLCredentials(
        username=config.kafka_username,
        password=config.kafka_password.get_secret_value(),
        mechanism=config.kafka_sasl_mechanism,
        ssl_context=tls,
    )
