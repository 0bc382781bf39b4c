"""Servers as a hospital runs them: three Kafka nodes, and two Redis servers behind one address."""

import select
import socket
import socketserver
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress

import redis
from kafka import KafkaAdminClient
from kafka.errors import KafkaError

from deploy.local.processes import HOST
from deploy.local.servers import Kafka, Redis, new_cluster_id
from tests.support.loopback import running
from tests.support.server import until

_COPY_SECONDS = 600


class KafkaCluster:
    def __init__(self, folder):
        cluster_id = new_cluster_id()
        self.nodes = [Kafka(folder / f"kafka-{n}", cluster_id=cluster_id) for n in range(3)]
        self.bootstrap = ",".join(node.bootstrap for node in self.nodes)
        voters = ",".join(f"{n}@{node.controller}" for n, node in enumerate(self.nodes))
        for number, node in enumerate(self.nodes):
            node.settings |= {
                "node.id": number,
                "controller.quorum.voters": voters,
                "offsets.topic.replication.factor": 3,
                # So that the groups' coordinators are spread over the nodes.
                "offsets.topic.num.partitions": 6,
                "leader.imbalance.check.interval.seconds": 2,
            }

    def __enter__(self):
        try:
            with ThreadPoolExecutor() as pool:
                list(pool.map(lambda node: node.start().wait_until_ready(), self.nodes))
            until(self._all_know_each_other)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        # A clean stop needs a quorum, which the last nodes would wait for.
        for node in self.nodes:
            node.kill()

    def _all_know_each_other(self):
        """A node answers before it has heard of the others."""

        def known_to(node):
            with closing(KafkaAdminClient(bootstrap_servers=node.bootstrap)) as admin:
                return len(admin.describe_cluster()["brokers"])

        with suppress(KafkaError):
            return all(known_to(node) == len(self.nodes) for node in self.nodes)
        return False

    def is_in_sync(self):
        with (
            suppress(KafkaError),
            closing(KafkaAdminClient(bootstrap_servers=self.bootstrap)) as admin,
        ):
            partitions = [p for topic in admin.describe_topics() for p in topic["partitions"]]
            return all(
                len(p["isr_nodes"]) == 3 and p["leader_id"] == p["replica_nodes"][0]
                for p in partitions
            )
        return False


class _Forwarding(socketserver.BaseRequestHandler):
    def handle(self):
        with suppress(OSError), socket.create_connection((HOST, self.server.target)) as far:
            other = {self.request: far, far: self.request}
            for end in other:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while True:
                for end in select.select(list(other), [], [])[0]:
                    if not (data := end.recv(65_536)):
                        return
                    other[end].sendall(data)


class _Address(socketserver.ThreadingTCPServer):
    """Like a DNS name or a Kubernetes Service: when it moves, open connections do not."""

    request_queue_size = 128
    target = 0


class RedisPair:
    def __init__(self, primary, replica, address):
        self.primary, self.replica, self._address = primary, replica, address
        self.url = f"redis://{HOST}:{address.server_address[1]}/0"
        address.target = primary.port

    def replicate(self):
        with redis.Redis.from_url(self.replica.url, socket_timeout=_COPY_SECONDS) as client:
            client.replicaof(HOST, self.primary.port)
            until(lambda: client.info("replication")["master_link_status"] == "up", _COPY_SECONDS)

    def cut_off_the_replica(self):
        """What the primary takes from now on is lost in a failover."""
        with redis.Redis.from_url(self.primary.url, socket_timeout=_COPY_SECONDS) as client:
            written = client.info("replication")["master_repl_offset"]
        with redis.Redis.from_url(self.replica.url, socket_timeout=_COPY_SECONDS) as client:
            until(
                lambda: client.info("replication")["master_repl_offset"] >= written, _COPY_SECONDS
            )
            client.replicaof("NO", "ONE")

    def move_the_address(self):
        self.primary, self.replica = self.replica, self.primary
        self._address.target = self.primary.port


@contextmanager
def redis_pair(folder):
    options = ["--repl-diskless-sync-delay", "0"]
    with ExitStack() as stack:
        servers = [
            stack.enter_context(Redis(folder / f"redis-{n}", options=options)) for n in range(2)
        ]
        pair = RedisPair(*servers, stack.enter_context(running(_Address((HOST, 0), _Forwarding))))
        pair.replicate()
        yield pair
