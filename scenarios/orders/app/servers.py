"""Connections to MongoDB and RabbitMQ, which may start after their clients."""

import sys
import time
from collections.abc import Callable
from typing import Any, TypeVar

import pika
from pika.adapters.utils.connection_workflow import AMQPConnectorException
from pika.exceptions import AMQPError
from pymongo import MongoClient
from pymongo.database import Database
from pymongo.errors import PyMongoError

Document = dict[str, Any]
T = TypeVar("T")

QUEUE = "orders"
# The third is a handshake that timed out, as when a sidecar accepts for a broker that is down.
FAILURES = (PyMongoError, AMQPError, AMQPConnectorException, OSError)


def retry(step: Callable[[], T]) -> T:
    """Repeats a step until the servers let it succeed."""
    while True:
        try:
            return step()
        except FAILURES as error:
            print(f"retrying after {error!r:.200}", file=sys.stderr)
            time.sleep(0.5)


def database() -> Database[Document]:
    # Direct, so that traffic goes by the Service and not to the address in the replica set.
    client: MongoClient[Document] = MongoClient(
        "mongodb", directConnection=True, connect=False, serverSelectionTimeoutMS=2000, w="majority"
    )
    return client["shop"]


def broker() -> pika.BlockingConnection:
    return pika.BlockingConnection(pika.ConnectionParameters("rabbitmq", stack_timeout=2))
