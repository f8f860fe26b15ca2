"""`ankka-gate demo`."""

import shutil
import tempfile
from pathlib import Path

import click

from ankka_gate.cli.sandbox import sandboxes
from ankka_gate.cli.terminal import console


@click.command()
def demo() -> None:
    """Start a sandbox, show the main job with real kubectl, and stop the sandbox."""
    with sandboxes() as kind:
        from ankka_gate.sandbox.demo import Demo

        output = console()
        output.print("Starting etcd, kube-apiserver, Apache Kafka and ankka-gate on loopback ...")
        sandbox = kind.create(Path(tempfile.mkdtemp(prefix="ankka-gate-demo-")))
        sandbox.up()
        try:
            Demo(sandbox, output).run()
        finally:
            sandbox.down()
        # After a failure the folder stays, for its logs.
        shutil.rmtree(sandbox.folder)
