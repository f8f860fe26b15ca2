"""How topics resolve, and how values are read."""

import json

import pytest

from ankka_gate.flow.parameters import PARAMETER_TYPES, as_text
from ankka_gate.flow.resolve import resolve
from tests.support.crds import UPSTREAM
from tests.support.objects import cluster, flow, managed, typed, unmanaged

CLUSTERS = {
    "default": cluster("default", " a:1 , B:2\n", "x=1\ny=2", partitions=" 6\n", replicas="0"),
    "ankka": cluster("ankka", "ankka:1", machine="acme/pipes"),
}


def resolved(*topics):
    return resolve(typed(flow("cart", *topics)), CLUSTERS)


@pytest.mark.parametrize(
    ("topic", "expected"),
    [
        (managed(), ("cart.out", "default", {"a:1", "b:2"}, 6, None)),
        (managed(name="n", partitions=2, replicas=3), ("n", "default", {"a:1", "b:2"}, 2, 3)),
        (managed(bootstrapServers="c:3"), ("cart.out", None, {"c:3"}, None, None)),
        (
            managed(bootstrapServers="c:3", cluster="default"),
            ("cart.out", "default", {"c:3"}, 6, None),
        ),
        (managed(managed=False), ("out", None, set(), None, None)),
        (unmanaged("n", partitions=2), ("n", "default", {"a:1", "b:2"}, None, None)),
        (
            managed(managed=True, ankka={"project": "p", "name": "n"}),
            ("p.n", "ankka", {"ankka:1"}, None, None),
        ),
    ],
)
def test_name_cluster_brokers_and_sizes(topic, expected):
    (t,) = resolved(topic).topics
    assert (t.name, t.cluster_name, t.addresses, t.partitions, t.replicas) == expected


def test_client_config_is_the_clusters_with_the_topics_laid_over_it():
    own = {"connectionConfig": {"y": "3"}}
    inheriting, alone = resolved(
        managed("a", **own), managed("b", bootstrapServers="c:3", **own)
    ).topics
    assert inheriting.client_config("connectionConfig") == {"x": "1", "y": "3"}
    assert alone.client_config("connectionConfig") == {"y": "3"}


def test_machine_prefixes_groups_and_not_client_ids():
    (inlet,) = resolved(unmanaged("n", cluster="ankka")).inlets
    assert inlet.consumer_group("cart") == "ankka.machine.acme.pipes.cart.reader.in"
    assert inlet.client_id("cart") == "cart.reader.in"


def test_secret_with_a_byte_order_mark_and_crlf_reads_as_a_clean_one():
    assert cluster("c", "\ufeffa:1\r\n", "\ufeffx = 1\r\ny: 2\r\n") == cluster(
        "c", "a:1", "x=1\ny=2"
    )


SPELLINGS = {
    "INTEGER": {"valid": [100, "100", 100.0, -(2**63)], "invalid": [1.5, 2**63, "1e3", True]},
    "DOUBLE": {"valid": [1, "0.5", "1e-3"], "invalid": ["", "1,5", [1]]},
    "BOOLEAN": {"valid": [True, "false"], "invalid": ["True", 1]},
    "DURATION": {"valid": [500, "30 s", "1.5h", "2 nanos"], "invalid": ["1min", "1H", "1h30m", ""]},
    "MEMORY_SIZE": {"valid": [1024, "64MiB", "1kB", "1g"], "invalid": ["1KB", "-1", "1mib"]},
}


@pytest.mark.parametrize("kind", SPELLINGS)
def test_parameter_spellings(kind):
    measured = UPSTREAM / "parameter-spellings.json"
    for table in (SPELLINGS, *([json.loads(measured.read_text())] if measured.exists() else ())):
        for verdict, values in table.get(kind, {}).items():
            wrong = [
                v
                for v in values
                if PARAMETER_TYPES[kind].accepts(as_text(v)) != (verdict == "valid")
            ]
            assert wrong == []
