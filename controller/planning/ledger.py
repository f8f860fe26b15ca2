"""What is known of the topics behind one Kafka connection, and which to look at next.

Times are seconds on any steady clock. Each method that learns something gives the keys of the
flows that must be planned again.
"""

from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import islice

from msgspec import Struct, structs

from ankka_gate.flow.report import State
from ankka_gate.kafka.results import Failure, Kind, TopicInfo, TopicOrder, state_of

POLL_SECONDS = 1.0
# Brokers learn of a new topic one by one. Until they all may have, "unknown" proves nothing.
_APPEARS_WITHIN = 30.0
_SPREADS_WITHIN = 3.0
_LONGEST_RETRY = 60.0


class Outcome(Enum):
    UNDER_WAY = auto()
    DONE = auto()
    # It certainly did not happen.
    NOT_DONE = auto()
    # The answer was lost.
    UNSURE = auto()


class Attempt(Struct, frozen=True, gc=False):
    """One flow's latest try at creating or deleting a topic."""

    outcome: Outcome
    order: TopicOrder | None = None
    # While a retry is under way, still the last one's.
    failure: Failure | None = None
    failures: int = 0
    ended_at: float = 0
    # Of the topic that it created, once that has been seen.
    topic_id: str | None = None

    def retry_in(self, now: float) -> float:
        pause = min(2.0 ** min(self.failures - 1, 10), _LONGEST_RETRY) if self.failure else 0
        return max(0, self.ended_at + pause - now)


class Sighting(Struct, frozen=True, gc=False):
    state: State
    detail: str = ""
    cluster_id: str = ""
    info: TopicInfo | None = None
    # The keys that flows set, or None until they have been read.
    config: Mapping[str, str] | None = None


class Observation(Struct, frozen=True, gc=False):
    """A topic as one flow is to see it."""

    sighting: Sighting
    creation: Attempt | None = None
    deletion: Attempt | None = None
    # Until a failed attempt may be made again.
    retry_in: float = 0


@dataclass(slots=True)
class _Entry:
    # By flow key, the config that it sets.
    wanted_by: dict[str, Mapping[str, str]] = field(default_factory=dict)
    sighting: Sighting | None = None
    # By flow uid.
    creations: dict[str, Attempt] = field(default_factory=dict)
    deletions: dict[str, Attempt] = field(default_factory=dict)
    # It is believed to exist until a look after this time says otherwise.
    believed_until: float | None = None
    # No flow has been planned since the sighting changed, so a newer one would help none.
    unread: bool = False


class Ledger:
    def __init__(self, sweep_seconds: float) -> None:
        self.cluster_id = ""
        self._sweep_seconds = sweep_seconds
        self._entries: dict[str, _Entry] = {}
        self._soon: dict[str, None] = {}
        self._polled: set[str] = set()
        self._sweep: deque[str] = deque()
        self._next_poll = self._next_sweep = 0.0
        self._configs_due: dict[str, None] = {}

    def __len__(self) -> int:
        return len(self._entries)

    def want(self, name: str, flow: str, config: Mapping[str, str]) -> bool:
        """True if that gives a look something new to do."""
        entry = self._entries.get(name)
        if entry is None:
            entry = self._entries[name] = _Entry()
            self._soon[name] = None
        elif entry.wanted_by.get(flow) == config:
            return False
        entry.wanted_by[flow] = config
        if config and entry.sighting and entry.sighting.info:
            entry.sighting = structs.replace(entry.sighting, config=None)
            self._configs_due[name] = None
        return True

    def drop(self, name: str, flow: str) -> None:
        entry = self._entries[name]
        del entry.wanted_by[flow]
        if not entry.wanted_by:
            del self._entries[name]
            self._polled.discard(name)

    def observation(self, name: str, uid: str, now: float) -> Observation | None:
        """None until the first look has ended."""
        entry = self._entries[name]
        if entry.sighting is None:
            return None
        entry.unread = False
        creation, deletion = entry.creations.get(uid), entry.deletions.get(uid)
        latest = deletion or creation
        return Observation(
            entry.sighting, creation, deletion, latest.retry_in(now) if latest else 0
        )

    def due(self, now: float, limit: int) -> list[str]:
        """The next topics to describe: new and missing ones, and a share of the rest."""
        if now >= self._next_poll:
            self._soon |= dict.fromkeys(n for n in self._polled if not self._entries[n].unread)
            self._next_poll = now + POLL_SECONDS
        if now >= self._next_sweep and not self._sweep:
            self._sweep.extend(self._entries)
            self._next_sweep = now + self._sweep_seconds
        names = _take(self._soon, limit)
        names += [self._sweep.popleft() for _ in range(min(limit, len(self._sweep)))]
        return [name for name in dict.fromkeys(names) if name in self._entries]

    def idle_for(self, now: float) -> float:
        return 0 if self._soon or self._sweep else max(0, self._next_poll - now)

    def _see(self, name: str, entry: _Entry, sighting: Sighting) -> Iterable[str]:
        if sighting.state in (State.MISSING, State.UNREACHABLE):
            self._polled.add(name)
        else:
            self._polled.discard(name)
        if sighting == entry.sighting:
            return ()
        entry.sighting, entry.unread = sighting, True
        return entry.wanted_by

    def _present(self, name: str, entry: _Entry, info: TopicInfo, now: float) -> Iterable[str]:
        old = entry.sighting
        same = old is not None and old.info is not None and old.info.topic_id == info.topic_id
        if not same and any(entry.wanted_by.values()):
            self._configs_due[name] = None
        if not same or entry.believed_until is None:
            entry.believed_until = now + _SPREADS_WITHIN
        config = old.config if old and same else None
        changed = self._see(name, entry, Sighting(State.PRESENT, "", self.cluster_id, info, config))
        for uid, attempt in entry.creations.items():
            if attempt.outcome is Outcome.DONE and attempt.topic_id is None:
                entry.creations[uid] = structs.replace(attempt, topic_id=info.topic_id)
                # It has the config that it was just created with.
                if (
                    len(entry.wanted_by) == 1
                    and attempt.order
                    and attempt.order.config in entry.wanted_by.values()
                ):
                    self._configs_due.pop(name, None)
                changed = entry.wanted_by
        return changed

    def _missing(self, name: str, entry: _Entry, now: float) -> Iterable[str]:
        if entry.believed_until is not None:
            # It takes two looks in a row, since closing a gate takes a pod out of service.
            if name not in self._polled or now < entry.believed_until:
                self._polled.add(name)
                return ()
            entry.believed_until = None
            entry.creations = {
                uid: attempt
                for uid, attempt in entry.creations.items()
                if attempt.outcome is Outcome.UNDER_WAY
            }
        changed = self._see(name, entry, Sighting(State.MISSING, "", self.cluster_id))
        for uid, attempt in list(entry.creations.items()):
            if attempt.outcome is Outcome.DONE and now > attempt.ended_at + _APPEARS_WITHIN:
                del entry.creations[uid]
                changed = entry.wanted_by
        return changed

    def described(
        self, cluster_id: str, results: Mapping[str, TopicInfo | Failure], now: float
    ) -> set[str]:
        changed: set[str] = set()
        if self.cluster_id and cluster_id != self.cluster_id:
            # The same addresses lead to another Kafka, of which nothing is known.
            self._entries = {name: _Entry(old.wanted_by) for name, old in self._entries.items()}
            self._soon = dict.fromkeys(self._entries)
        self.cluster_id = cluster_id
        for name, result in results.items():
            if (entry := self._entries.get(name)) is None:
                continue
            if isinstance(result, TopicInfo):
                changed.update(self._present(name, entry, result, now))
            elif result.kind is Kind.MISSING:
                changed.update(self._missing(name, entry, now))
            else:
                changed.update(self._see(name, entry, Sighting(state_of(result), result.reason)))
        return changed

    def failed(self, failure: Failure) -> set[str]:
        """The connection failed, and so did the look at every topic."""
        changed: set[str] = set()
        sighting = Sighting(state_of(failure), failure.reason)
        for name, entry in self._entries.items():
            changed.update(self._see(name, entry, sighting))
        self._polled.update(self._entries)
        return changed

    def refresh_configs(self) -> None:
        for name, entry in self._entries.items():
            if entry.sighting and entry.sighting.info and any(entry.wanted_by.values()):
                self._configs_due[name] = None

    def configs_due(self, limit: int) -> list[str]:
        return _take(self._configs_due, limit)

    def configured(self, results: Mapping[str, Mapping[str, str] | Failure]) -> set[str]:
        """A refusal to show configs says nothing about a topic's existence."""
        changed: set[str] = set()
        for name, result in results.items():
            entry = self._entries.get(name)
            if entry and entry.sighting and entry.sighting.info and not isinstance(result, Failure):
                keys = {key for config in entry.wanted_by.values() for key in config}
                config = {key: result[key] for key in keys if key in result}
                if config != entry.sighting.config:
                    entry.sighting = structs.replace(entry.sighting, config=config)
                    changed.update(entry.wanted_by)
        return changed

    def intend(self, name: str, uid: str) -> None:
        self._entries[name].creations.setdefault(uid, Attempt(Outcome.NOT_DONE))

    def begin(self, name: str, uid: str, order: TopicOrder | None) -> None:
        """A flow is about to create the topic, or with no order to delete it."""
        attempts = self._entries[name].creations if order else self._entries[name].deletions
        last = attempts.get(uid)
        if last is None or last.order != order:
            last = Attempt(Outcome.NOT_DONE)
        attempts[uid] = Attempt(Outcome.UNDER_WAY, order, last.failure, last.failures)

    def end(
        self,
        name: str,
        uid: str,
        *,
        creating: bool,
        failure: Failure | None,
        sent: bool,
        now: float,
    ) -> Iterable[str]:
        """With neither a failure nor `sent`, the attempt was withdrawn."""
        entry = self._entries.get(name)
        attempts = {} if entry is None else entry.creations if creating else entry.deletions
        if entry is None or (attempt := attempts.get(uid)) is None:
            return ()
        outcome = Outcome.DONE if sent and failure is None else Outcome.NOT_DONE
        if sent and failure and failure.kind is Kind.UNREACHABLE:
            outcome = Outcome.UNSURE
        failures = attempt.failures + 1 if failure else 0
        attempts[uid] = Attempt(outcome, attempt.order, failure, failures, now)
        self._soon[name] = None
        if not creating and outcome is Outcome.DONE:
            entry.believed_until = None
            entry.creations.clear()
            self._see(name, entry, Sighting(State.MISSING, "", self.cluster_id))
        return entry.wanted_by


def _take(names: dict[str, None], limit: int) -> list[str]:
    taken = list(islice(names, limit))
    for name in taken:
        del names[name]
    return taken
