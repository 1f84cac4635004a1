"""Checks that no order was lost on the way to MongoDB, or from there to RabbitMQ."""

import time
from http import HTTPStatus

from pymongo.database import Database

from servers import QUEUE, Document, broker

# meshcost waits 10 s for the verdict.
DRAIN_SECONDS = 5


def queued_ids() -> set[str]:
    """Reads the whole queue. Nothing is acknowledged, so it is whole again afterwards."""
    ids: set[str] = set()
    with broker() as connection:
        channel = connection.channel()
        waiting = channel.queue_declare(QUEUE, durable=True).method.message_count or 0
        messages = channel.consume(QUEUE, inactivity_timeout=1)
        for _, (_, properties, _) in zip(range(waiting), messages):
            if properties is None:
                break
            ids.add(str(properties.message_id))
    return ids


def audit(shop: Database[Document], placed: int, acknowledged: set[str]) -> tuple[HTTPStatus, str]:
    """`placed` is the clients' count of their orders; `acknowledged` is the service's own list."""
    stored = {str(order["_id"]) for order in shop.orders.find({}, ["_id"])}
    deadline = time.monotonic() + DRAIN_SECONDS
    while shop.outbox.find_one({"published": False}) and time.monotonic() < deadline:
        time.sleep(0.1)

    faults = []
    if lost := max(placed - len(stored), len(acknowledged - stored)):
        faults.append(f"MongoDB lacks {lost} of {max(placed, len(acknowledged))} acknowledged orders.")
    if unpublished := len(stored - queued_ids()):
        faults.append(f"RabbitMQ lacks the message of {unpublished} of {len(stored)} stored orders.")
    if faults:
        return HTTPStatus.CONFLICT, " ".join(faults)
    return HTTPStatus.OK, f"{placed} orders acknowledged, {len(stored)} stored, and all of them in the queue."
