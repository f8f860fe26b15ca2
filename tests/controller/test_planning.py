"""The planner, over seeded random histories and at its limits."""

import random
from collections import Counter

import msgspec

from ankka_gate.flow.report import State
from ankka_gate.kube.events import cut
from controller.planning.summary import REPORT_BYTES
from tests.controller.simulation import CLUSTERS, Simulation
from tests.support.objects import flow, managed, unmanaged

NAMES = ("x", "y", "z")
KEYS = tuple(f"shop/{name}" for name in "abc")


def random_flow(source, key):
    topics = [
        managed(f"t{n}", name=name) if source.random() < 0.75 else unmanaged(name, f"t{n}")
        for n, name in enumerate(source.choices(NAMES, k=source.randint(1, 2)))
    ]
    choices = {"adopt-topics": "true", "share-with": source.choice(KEYS)}
    annotations = {k: v for k, v in choices.items() if source.random() < 0.15}
    return flow(
        "shop", *topics, name=key[5:], delete=source.random() < 0.7, annotations=annotations
    )


def one_event(source, model):
    key, name = source.choice(KEYS), source.choice(NAMES)

    def crash_between_steps():
        model.reconcile(key, stop_after=source.randrange(5))
        model.crash()

    events = [
        (4, lambda: model.apply(random_flow(source, key))),
        (4, lambda: model.delete(model.flows, key)),
        (1, lambda: model.delete(model.reports, key)),
        (1, lambda: model.create_outside(name)),
        (2, lambda: model.delete_outside(name)),
        (2, lambda: setattr(model, "up", source.random() < 0.7)),
        (1, lambda: setattr(model, "clusters", CLUSTERS if source.random() < 0.7 else {})),
        (2, crash_between_steps),
        (2, lambda: model.reconcile(key, stop_after=source.randrange(4))),
        (2, lambda: model.send(lose_answer=True)),
        (45, lambda: model.reconcile(key)),
        (18, model.look),
        (12, model.send),
    ]
    source.choices([event for _, event in events], [weight for weight, _ in events])[0]()
    model.now += source.choice((0, 0, 0.5, 3))


def settle(model, rounds=25):
    for _ in range(rounds):
        model.now += 5
        model.look()
        writes = [step for key in KEYS for step in model.reconcile(key)]
        while model.queued:
            model.send()
    return writes


def assert_converged(model):
    holders = Counter()
    for key, stored in model.flows.items():
        assert not stored.metadata.terminating
        status = model.reports[key].status
        assert (status.flow_uid, status.flow_generation) == (
            stored.metadata.uid,
            stored.metadata.generation,
        )
        for record in status.topics:
            assert (record.state is State.PRESENT) == (record.name in model.topics)
            assert (
                record.state is State.PRESENT
                or not record.managed
                or "collides" in record.detail
                or "holds" in record.detail
            )
        holders.update({record.name for record in status.topics if record.holder})
        for streamlet in stored.spec.streamlets:
            used = {
                t.name for t in stored.spec.topics if t.id in streamlet.inlets | streamlet.outlets
            }
            assert model.gates[key, streamlet.name] == (used <= model.topics.keys())
    assert holders == {t.name: 1 for f in model.flows.values() for t in f.spec.topics if t.managed}
    assert not any(r.metadata.finalizers for k, r in model.reports.items() if k not in model.flows)


def test_any_history_keeps_the_invariants_and_converges():
    done = Counter()
    for seed in range(300):
        source, model = random.Random(seed), Simulation()
        for _ in range(400):
            one_event(source, model)
        model.up, model.clusters = True, CLUSTERS

        assert settle(model) == [], f"seed {seed} still writes"
        assert_converged(model)
        done += model.done
    # The histories do reach what the invariants are about.
    assert all(
        done[what] > 30 for what in ("created", "deleted", "TopicKept", "TopicRecreated", "Refused")
    )


def test_record_of_creating_that_no_request_followed_gives_no_claim():
    model = Simulation()
    model.apply(flow("shop", managed(name="x"), name="a"))
    model.reconcile("shop/a")
    model.look()
    model.reconcile("shop/a", stop_after=2)
    assert model.reports["shop/a"].status.topics[0].state is State.CREATING

    model.create_outside("x")
    settle(model, 2)

    assert model.reports["shop/a"].status.topics[0].created is False


def test_topic_that_leaves_the_spec_is_remembered_and_is_ours_if_it_returns():
    model = Simulation()
    both = flow("shop", managed(name="x"), managed("b", name="y"), name="a", delete=True)
    for value, retired in (
        (both, []),
        (flow("shop", managed(name="x"), name="a"), ["y"]),
        (both, []),
    ):
        model.apply(value)
        settle(model, 5)
        model.crash()
        assert [topic.name for topic in model.reports["shop/a"].status.retired] == retired

    model.delete(model.flows, "shop/a")
    settle(model, 5)
    assert model.topics == {}


def test_report_is_capped_and_keeps_what_is_wrong():
    model = Simulation()
    topics = [unmanaged(f"{n:04}" + "x" * 240, f"t{n}") for n in range(3000)]
    for topic in topics[:-1]:
        model.create_outside(topic["name"])
    model.apply(flow("shop", *topics, name="a"))

    assert settle(model, 9) == []

    status = model.reports["shop/a"].status
    assert len(msgspec.json.encode(status)) <= REPORT_BYTES
    assert status.omitted > 0
    assert (status.present, status.topics[-1].state) == ("2999/3000", State.MISSING)


def test_events_note_is_cut_to_what_the_api_server_takes():
    assert len(cut("é" * 2000).encode()) <= 1024
    assert cut("short") == "short"
