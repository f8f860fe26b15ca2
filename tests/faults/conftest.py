import contextlib

import pytest

from tests.support.load import Replicas
from tests.support.site import Site


@pytest.fixture(scope="module")
def site(sandboxes, crd):
    """A sandbox of their own for tests that break it."""
    site = Site(sandboxes(), {"DRAIN": "2s"}, crd).up()
    yield site
    site.sandbox.down()


@pytest.fixture(scope="module")
def replicas(site):
    site.sandbox.stop("webhook", kill=True)
    with contextlib.closing(Replicas(site)) as replicas:
        replicas.start()
        yield replicas
