"""An AdminClient for asyncio.

Everything that touches the client runs in its own threads: its constructor can block, its
callbacks need polling, and destroying it waits for its connections.
"""

import asyncio
import concurrent.futures
import threading
import time
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import AdminClient
from prometheus_client import Counter, Histogram

from ankka_gate.flow.credentials import MASK
from ankka_gate.kafka.connection import Connection
from ankka_gate.kafka.failures import failure_of
from ankka_gate.kafka.results import Failure, KafkaCallError, Kind
from ankka_gate.kafka.settings import UnusableSettingError, translate
from ankka_gate.kafka.tokens import Token, TokenError

K = TypeVar("K")
T = TypeVar("T")

REQUEST_TIMEOUT = 5.0
_OURS: dict[str, Any] = {
    "client.id": "ankka-gate",
    "allow.auto.create.topics": False,
    "enable.metrics.push": False,
    "reconnect.backoff.max.ms": 1000,
    # Causes come by error_cb, and librdkafka's own log is not JSON.
    "log_level": 0,
}

CALLS = Counter("ankka_gate_kafka_calls", "Calls to Kafka.", ["cluster", "call", "result"])
CALL_SECONDS = Histogram(
    "ankka_gate_kafka_call_seconds",
    "Time that calls to Kafka take.",
    ["call"],
    buckets=(0.005, 0.025, 0.1, 0.5, 1, 2.5, 5, 10),
)


class _Causes:
    """What the callbacks learn. It is apart from the client, which would otherwise be a cycle."""

    def __init__(self, fetch_token: Callable[[], Token] | None, extensions: dict[str, str]) -> None:
        self.seen: set[Failure] = set()
        self._fetch_token = fetch_token
        self._extensions = extensions
        # Fetched ahead, since a constructor that gets no token waits ten seconds to say so.
        self._token = fetch_token() if fetch_token else None

    def on_error(self, error: KafkaError) -> None:
        if error.code() != KafkaError._ALL_BROKERS_DOWN and len(self.seen) < 100:
            self.seen.add(failure_of(error))

    def on_token_wanted(self, config: str) -> tuple[str, float, str, dict[str, str]]:
        assert self._fetch_token
        token, self._token = self._token or self._fetch_token(), None
        return token.value, token.expires_at, "", self._extensions

    def most_telling(self) -> Failure | None:
        def rank(failure: Failure) -> tuple[bool, bool, str]:
            return (
                failure.kind is not Kind.UNAUTHENTICATED,
                "SSL" not in failure.reason,
                failure.reason,
            )

        return min(list(self.seen), key=rank, default=None)


class Session:
    """A connected client, for use within `Client.call`."""

    def __init__(self, connection: Connection) -> None:
        settings = translate(connection)
        self._brokers = connection.brokers
        self._password = settings.config.get("sasl.password", "")
        self._causes = _Causes(settings.fetch_token, settings.sasl_extensions)
        config: dict[str, Any] = settings.config | _OURS | {"error_cb": self._causes.on_error}
        if settings.fetch_token:
            config["oauth_cb"] = self._causes.on_token_wanted
        try:
            self.admin: Any = AdminClient(config)
        except (KafkaException, ValueError):
            raise UnusableSettingError(
                "connection-config", "has a value that librdkafka refuses"
            ) from None

    def failure(self, error: KafkaException) -> Failure:
        """A future says only that it timed out. The cause came by callback."""
        failure = failure_of(error.args[0])
        if error.args[0].code() < -1 and failure.kind is Kind.UNREACHABLE:
            self.admin.poll(0)
            silence = Failure(Kind.UNREACHABLE, f"no answer from {self._brokers}")
            failure = self._causes.most_telling() or silence
        if len(self._password) > 3:
            return Failure(failure.kind, failure.reason.replace(self._password, MASK))
        return failure

    def results(self, futures: Mapping[K, concurrent.futures.Future[T]]) -> dict[K, T | Failure]:
        """Each result, or why there is none. Raises if the connection failed for them all."""
        # The library settles one call's futures together and in order.
        for future in reversed(list(futures.values())):
            while not future.done():
                self.admin.poll(0)
                concurrent.futures.wait([future], 0.1)
        results: dict[K, T | Failure] = {}
        for key, future in futures.items():
            error = future.exception()
            if error is None:
                results[key] = future.result()
            elif not isinstance(error, KafkaException):
                raise KafkaCallError(Failure(Kind.UNREACHABLE, f"a malformed answer: {error}"))
            elif error.args[0].code() < -1 and failure_of(error.args[0]).kind is not Kind.REJECTED:
                raise KafkaCallError(self.failure(error))
            else:
                results[key] = self.failure(error)
        self._causes.seen.clear()
        return results

    def result(self, future: concurrent.futures.Future[T]) -> T:
        result = self.results({None: future})[None]
        if isinstance(result, Failure):
            raise KafkaCallError(result)
        return result


class Client:
    """`cluster` labels its metrics, so it must come from a bounded set."""

    def __init__(self, connection: Connection, cluster: str) -> None:
        self.connection = connection
        self.cluster = cluster
        self._threads = concurrent.futures.ThreadPoolExecutor(3, "kafka")
        self._lock = threading.Lock()
        self._session: Session | None = None

    def _run(self, work: Callable[[Session], T]) -> T | Failure:
        # A failure is returned, since a traceback would carry the session to the event loop.
        session: Session | None = None
        try:
            with self._lock:
                session = self._session = self._session or Session(self.connection)
            return work(session)
        except UnusableSettingError as error:
            failure = Failure(Kind.UNUSABLE, str(error))
        except TokenError as error:
            failure = Failure(
                Kind.UNAUTHENTICATED if error.refused else Kind.UNREACHABLE, str(error)
            )
        except KafkaCallError as error:
            failure = error.failure
        except KafkaException as error:
            failure = failure_of(error.args[0])
        except Exception as error:
            # Brokers that an author names may answer anything, and must not stop a server.
            failure = Failure(Kind.UNREACHABLE, f"the client failed with {type(error).__name__}")
        # The next call starts afresh, and so reads mounted stores again.
        if failure.kind in (Kind.UNREACHABLE, Kind.UNAUTHENTICATED) and self._session is session:
            self._session = None
        return failure

    async def call(self, name: str, work: Callable[[Session], T]) -> T:
        """Raises KafkaCallError if the call as a whole fails."""
        started = time.monotonic()
        result = await asyncio.get_running_loop().run_in_executor(self._threads, self._run, work)
        CALL_SECONDS.labels(name).observe(time.monotonic() - started)
        CALLS.labels(self.cluster, name, result.kind if isinstance(result, Failure) else "ok").inc()
        if isinstance(result, Failure):
            raise KafkaCallError(result)
        return result

    def close(self) -> None:
        """Calls in flight still complete: each holds the session until it does."""
        self._threads.submit(setattr, self, "_session", None)
        self._threads.shutdown(wait=False)
