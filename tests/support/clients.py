"""Our own Kafka client, for the tests that call it directly."""

import contextlib

from ankka_gate.kafka.client import Client
from ankka_gate.kafka.connection import cluster_connection
from tests.support.objects import cluster


def client_for(address, config=None):
    return contextlib.closing(Client(cluster_connection(cluster("c", address, config)), "test"))
