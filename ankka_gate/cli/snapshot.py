"""`ankka-gate snapshot`."""

from typing import Any

import click

from ankka_gate.cli.cluster import stored_world
from ankka_gate.cli.terminal import print_json
from ankka_gate.files.snapshot import snapshot_of
from ankka_gate.serving.flags import cluster_flags


@click.command()
@cluster_flags
def snapshot(**cluster: Any) -> None:
    """Print the cluster Secrets without their credentials, and all policies, namespaces and flows.

    Save the output for `check --world`.
    """
    world, _ = stored_world(**cluster)
    print_json(snapshot_of(world))
