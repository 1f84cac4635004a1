"""The order service: POST /orders, GET /orders/latest, GET /audit?placed=N and GET /ready."""

import json
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from bson import ObjectId
from pymongo.client_session import ClientSession
from pymongo.errors import OperationFailure

from audit import audit
from servers import FAILURES, database, retry

Reply = tuple[HTTPStatus, str]

ALREADY_INITIALIZED = 23
MAX_BODY_BYTES = 65536

shop = database()
acknowledged: set[str] = set()


def prepare() -> None:
    """Transactions need a replica set, even one of a single member."""
    members = [{"_id": 0, "host": "localhost:27017"}]
    # A client of its own: a connection made before the set exists never learns of sessions.
    early = database()
    with early.client:
        try:
            early.client.admin.command("replSetInitiate", {"_id": "orders", "members": members})
        except OperationFailure as error:
            if error.code != ALREADY_INITIALIZED:
                raise
        # These make the collections too, which concurrent transactions would race to do.
        early.orders.create_index("_id")
        early.outbox.create_index("published", partialFilterExpression={"published": False})


def place(body: bytes) -> Reply:
    try:
        fields = json.loads(body)
        item, quantity = fields["item"], fields["quantity"]
    except (ValueError, KeyError, TypeError):
        item = quantity = None
    if not (isinstance(item, str) and item.isprintable() and type(quantity) is int and 1 <= quantity <= 1000):
        return HTTPStatus.BAD_REQUEST, 'Send {"item": TEXT, "quantity": 1 to 1000}.'
    key = ObjectId()
    order = {"item": item, "quantity": quantity}

    def write(session: ClientSession) -> None:
        shop.orders.insert_one({"_id": key, **order}, session=session)
        shop.outbox.insert_one({"_id": key, "event": order, "published": False}, session=session)

    with shop.client.start_session() as session:
        session.with_transaction(write)
    acknowledged.add(str(key))
    return HTTPStatus.CREATED, json.dumps({"id": str(key)})


def look(target: str) -> Reply:
    url = urlsplit(target)
    if url.path == "/ready":
        return HTTPStatus.OK, "Ready."
    if url.path == "/orders/latest":
        return HTTPStatus.OK, json.dumps(list(shop.orders.find().sort("_id", -1).limit(10)), default=str)
    if url.path == "/audit":
        placed = parse_qs(url.query).get("placed", [""])[0]
        if not placed.isdecimal():
            return HTTPStatus.BAD_REQUEST, "Say how many orders were placed: /audit?placed=N."
        return audit(shop, int(placed), acknowledged.copy())
    return HTTPStatus.NOT_FOUND, "No such path."


class Handler(BaseHTTPRequestHandler):
    # Keep-alive, and each reply in one segment that does not wait for an ACK.
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def do_GET(self) -> None:
        self.answer(lambda: look(self.path))

    def do_POST(self) -> None:
        length = self.headers.get("content-length", "")
        if not length.isdecimal() or int(length) > MAX_BODY_BYTES:
            self.send_error(HTTPStatus.BAD_REQUEST, f"Send a content-length of at most {MAX_BODY_BYTES}")
            return
        body = self.rfile.read(int(length))
        self.answer(lambda: place(body) if self.path == "/orders" else (HTTPStatus.NOT_FOUND, "No such path."))

    def answer(self, work: Callable[[], Reply]) -> None:
        try:
            status, text = work()
        except FAILURES as error:
            status, text = HTTPStatus.SERVICE_UNAVAILABLE, f"A server failed: {error!r}"
        body = text.encode()
        self.send_response(status)
        self.send_header("content-type", "application/json" if text[0] in "[{" else "text/plain")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        """A line for each request would be measured too."""


class Server(ThreadingHTTPServer):
    # The default of 5 would drop the connections that a generator opens together.
    request_queue_size = 1024


if __name__ == "__main__":
    retry(prepare)
    Server(("", 8080), Handler).serve_forever()
