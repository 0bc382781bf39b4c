"""Kafka and Redis as one `Backend`, with a watch on whether they can be reached."""

import logging
import threading
from collections.abc import Callable, Mapping, Sequence

from kafka import KafkaAdminClient

from slotwise.messages.envelope import Topic
from slotwise.runtime.distributed import topics
from slotwise.runtime.distributed.config import StackConfig
from slotwise.runtime.distributed.log import KafkaLog
from slotwise.runtime.distributed.store import RedisStore
from slotwise.runtime.distributed.topic_checks import check_topics, fatal_among
from slotwise.runtime.handlers import Consumer, Fold
from slotwise.runtime.ports import Outgoing, StateReader, Unavailable

logger = logging.getLogger(__name__)

_WATCH_SECONDS = 1.0


class Distributed(RedisStore):
    def __init__(
        self, config: StackConfig, everything: Callable[[StateReader], Sequence[Consumer]]
    ) -> None:
        """`everything` gives all the services' consumers. It is called only for a backup."""
        super().__init__(config)
        config.kafka_tls()
        self.config = config
        self._everything = everything
        self._log = KafkaLog(config)
        self._problems = {"Kafka": "connecting to Kafka", "Redis": "connecting to Redis"}
        self._closing = threading.Event()
        self._accepted_policy: str | None = None
        # Set once the topics have been found.
        self.layouts: Mapping[Topic, topics.Layout] = {}
        self.more_problems: Callable[[], list[str]] = list

    def publish(self, messages: Sequence[Outgoing]) -> None:
        self._log.publish(messages)

    def folds(self) -> list[Fold]:
        return [consumer for consumer in self._everything(self) if isinstance(consumer, Fold)]

    def problems(self) -> list[str]:
        return [problem for problem in self._problems.values() if problem] or self.more_problems()

    def watch(self) -> None:
        for server, check in (("Kafka", self._check_kafka), ("Redis", self._check_redis)):
            arguments = (server, check)
            threading.Thread(target=self._watch, args=arguments, name=server, daemon=True).start()

    def close(self) -> None:
        self._closing.set()
        self._log.close()
        super().close()

    def _watch(self, server: str, check: Callable[[], None]) -> None:
        while not self._closing.is_set():
            try:
                check()
            except Unavailable as error:
                if str(error) != self._problems[server] and not self._closing.is_set():
                    # The cause names addresses, which belong in the log but not in an answer.
                    logger.error("%s", error, extra={"fields": {"cause": str(error.__cause__)}})
                self._problems[server] = str(error)
            self._closing.wait(_WATCH_SECONDS)

    def _found(self, server: str) -> None:
        if self._problems[server]:
            logger.info("connected to %s", server)
        self._problems[server] = ""

    def _check_redis(self) -> None:
        policy = self.ping()
        # Our keys never expire, so the `volatile` policies leave them alone.
        if policy.startswith("allkeys") and policy != self._accepted_policy:
            cause = f"Redis may evict lists: its maxmemory-policy is {policy}, not noeviction"
            if self._accepted_policy is None:
                raise Unavailable(cause)
            # What is evicted is rebuilt, which is better than taking every gateway out of service.
            logger.error("%s", cause)
        self._accepted_policy = policy
        self._found("Redis")

    def _check_kafka(self) -> None:
        with topics.administer(self.config) as admin:
            if self.config.kafka_create_topics and not self.layouts:
                topics.create_topics(admin, self.config)
            self._check_topics(admin)
            while not self._closing.wait(_WATCH_SECONDS):
                self._check_topics(admin)

    def _check_topics(self, admin: KafkaAdminClient) -> None:
        layouts = topics.require_layouts(admin, self.config)
        if not self.layouts:
            findings = check_topics(admin, self.config)
            if fatal := fatal_among(findings):
                raise Unavailable(f"Kafka's topic {fatal}")
            for finding in findings:
                logger.warning("%s", finding.text)
            self.layouts = layouts
        if layouts != self.layouts:
            raise Unavailable("a topic was made anew or repartitioned while Slotwise was running")
        self._found("Kafka")
