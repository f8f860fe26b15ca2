"""The servers that tests share. If one cannot be had, its tests fail."""

import itertools
import os
import socket
from pathlib import Path

import pytest

pytest.register_assert_rewrite("tests.support")

from ankka_gate.bundled import FLOW_CRD_FILE  # noqa: E402
from ankka_gate.flow.names import FINALIZER  # noqa: E402
from ankka_gate.sandbox.sandbox import Sandbox  # noqa: E402
from tests.support import objects  # noqa: E402
from tests.support.proxies import KafkaProxy  # noqa: E402
from tests.support.security import Listeners, Stores, TokenEndpoint  # noqa: E402
from tests.support.site import RESTORER, Site, key_of  # noqa: E402

# A folder with ankka-flow's own crd-*.yaml. The tests of `any_site` then run under each of them.
UPSTREAM = Path(
    os.environ.get("ANKKA_FLOW_UPSTREAM") or objects.ROOT.parent / "shared" / "upstream"
)
CRDS = {"ours": FLOW_CRD_FILE} | {
    path.stem[4:]: path for path in sorted(UPSTREAM.glob("crd-*.yaml"))
}
QUICK = {"SWEEP_INTERVAL": "1s", "CONFIG_INTERVAL": "2s", "SNAPSHOT_INTERVAL": "1s", "DRAIN": "0s"}

_numbers = itertools.count(1000)


def pytest_collection_modifyitems(items):
    for item in items:
        if "sandboxes" in item.fixturenames:
            item.add_marker(pytest.mark.servers)


@pytest.fixture(scope="session")
def sandboxes(tmp_path_factory):
    """Lays out sandboxes, and stops whichever are still up at the end."""
    made = []

    def make():
        made.append(Sandbox.create(tmp_path_factory.mktemp("sandbox")))
        return made[-1]

    yield make
    for sandbox in made:
        sandbox.down()


@pytest.fixture(scope="session")
def stores(tmp_path_factory):
    return Stores(tmp_path_factory.mktemp("stores"))


@pytest.fixture(scope="session")
def listeners(stores):
    return Listeners(stores)


@pytest.fixture(scope="session")
def site(sandboxes, listeners):
    """Shared by most tests. It looks at Kafka more often than by default, to keep them short."""
    sandbox = sandboxes()
    listeners.prepare(sandbox.broker)
    return Site(sandbox, QUICK).up()


@pytest.fixture(scope="module", params=list(CRDS))
def any_site(request, sandboxes):
    """A module's own sandbox with default settings, under each AnkkaFlow CRD in turn."""
    site = Site(sandboxes()).up(CRDS[request.param])
    site.crd = request.param
    yield site
    site.sandbox.down()


@pytest.fixture
def ns(site):
    """A new namespace. Its name also serves as the pipeline id and as a cluster's name."""
    name = f"test-{next(_numbers)}"
    site.create(objects.namespace(name))
    account = {"metadata": {"name": "default"}}
    site.request("POST", f"/api/v1/namespaces/{name}/serviceaccounts", account)
    yield name
    for policy in site.list("FlowPolicy"):
        site.delete("FlowPolicy", key_of(policy))
    for flow in site.list("AnkkaFlow"):
        if FINALIZER in flow["metadata"].get("finalizers", ()):
            keep = {"spec": {"onDelete": {"managedTopics": "Keep"}}}
            site.try_patch("AnkkaFlow", key_of(flow), keep, user=RESTORER)
        site.try_delete("AnkkaFlow", key_of(flow), user=RESTORER)
    for secret in site.list("Secret", "ankka-flow"):
        if secret["metadata"]["name"] != "kafka-cluster-default":
            site.delete("Secret", key_of(secret), unchecked=True)


@pytest.fixture(scope="session")
def _kafka_proxy(site, listeners):
    proxy = KafkaProxy(listeners.proxy_port, listeners.ports["PROXIED"])
    yield proxy
    proxy.close()


@pytest.fixture
def proxy(_kafka_proxy, site, ns):
    """The cluster named `ns` leads through it to the broker."""
    _kafka_proxy.reset()
    # A setting of its own gives each test a new connection, and so nothing remembered.
    own = f"metadata.max.age.ms={ns[5:]}000"
    site.create(objects.secret(ns, _kafka_proxy.address, own))
    yield _kafka_proxy
    _kafka_proxy.reset()


@pytest.fixture
def dead_address():
    """Gives loopback addresses that the test holds, and on which nothing listens."""
    held = {}

    def address(name="dead"):
        if name not in held:
            held[name] = socket.socket()
            held[name].bind(("127.0.0.1", 0))
        return f"127.0.0.1:{held[name].getsockname()[1]}"

    yield address
    for each in held.values():
        each.close()


@pytest.fixture
def token_endpoint():
    with TokenEndpoint() as endpoint:
        yield endpoint
        endpoint.shutdown()
