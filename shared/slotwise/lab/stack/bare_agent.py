"""The yardstick: a Faust agent, as its tutorial has it, that only forwards messages."""

from typing import Any

import faust

from slotwise.messages.envelope import Topic
from slotwise.runtime.distributed import loops
from slotwise.runtime.distributed.config import KafkaConfig
from slotwise.runtime.distributed.transport import faust_settings

GROUP = "bare"
_CONNECTION = ("broker", "broker_credentials", "topic_allow_declare", "topic_disable_leader")


async def main() -> None:
    config = KafkaConfig.from_environment()
    connection = {name: faust_settings(config)[name] for name in _CONNECTION}
    app = faust.App(
        config.group(GROUP),
        key_serializer="raw",
        value_serializer="raw",
        stream_recovery_delay=0.01,
        web_enabled=False,
        **connection,
    )
    source, sink = app.topic(config.topic(Topic.HOSPITAL)), app.topic(config.topic(Topic.INPUTS))

    @app.agent(source)
    async def forward(stream: faust.StreamT[Any]) -> None:
        async for key, value in stream.items():
            await sink.send(key=key, value=value)

    await app.start()
    await app.wait_until_stopped()


if __name__ == "__main__":
    loops.run(main())
