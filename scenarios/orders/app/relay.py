"""Publishes each outbox record to RabbitMQ, at least once."""

import json
from pathlib import Path

import pika
from pymongo.database import Database

from servers import QUEUE, Document, broker, database, retry

POLL_SECONDS = 0.25
BATCH = 500


def relay(shop: Database[Document]) -> None:
    with broker() as connection:
        channel = connection.channel()
        channel.queue_declare(QUEUE, durable=True)
        channel.confirm_delivery()
        shop.outbox.find_one()
        Path("/tmp/ready").touch()
        while True:
            records = list(shop.outbox.find({"published": False}).limit(BATCH))
            for record in records:
                # It returns once the broker has confirmed the message, and raises otherwise.
                channel.basic_publish(
                    "",
                    QUEUE,
                    json.dumps(record["event"]).encode(),
                    pika.BasicProperties(message_id=str(record["_id"]), delivery_mode=2),
                    mandatory=True,
                )
            if records:
                sent = [record["_id"] for record in records]
                shop.outbox.update_many({"_id": {"$in": sent}}, {"$set": {"published": True}})
            if len(records) < BATCH:
                connection.sleep(POLL_SECONDS)


def main() -> None:
    shop = database()
    retry(lambda: relay(shop))


if __name__ == "__main__":
    main()
