"""What `check` and `explain` share: the files, and the world that they are judged in."""

import gc
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import click

from ankka_gate.files.crd import read_flow_spec
from ankka_gate.files.documents import Unreadable, read_paths
from ankka_gate.files.offline import Checker, Result
from ankka_gate.flow.text import printable, quote
from ankka_gate.rules.world import World
from ankka_gate.serving.flags import cluster_flags

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")

UNREADABLE = 2


class Checked(NamedTuple):
    results: list[Result]
    unreadable: list[Unreadable]
    world: World


def input_flags(command: F) -> F:
    for flag in (
        cluster_flags,
        click.option("--live", is_flag=True, help="Take what is stored from the cluster."),
        click.option(
            "--world",
            type=click.Path(path_type=Path),
            help="Take what is stored from a file that `snapshot` made.",
        ),
        click.option(
            "--crd",
            type=click.Path(path_type=Path),
            help="Hold flows to the AnkkaFlow CRD in this file.",
        ),
        click.option("-n", "--namespace", help="Namespace of objects that name none."),
        click.argument(
            "paths", nargs=-1, required=True, type=click.Path(allow_dash=True, readable=False)
        ),
    ):
        command = flag(command)
    return command


def say_unreadable(each: Unreadable) -> None:
    place = printable(each.file, 4096) + (f":{each.line}" if each.line else "")
    click.echo(f"{place}: cannot be read: {each.message}", err=True)


def _needed(read: T | Unreadable) -> T:
    if isinstance(read, Unreadable):
        say_unreadable(read)
        raise SystemExit(UNREADABLE)
    return read


def check_paths(
    paths: tuple[str, ...],
    namespace: str | None,
    world: Path | None,
    crd: Path | None,
    live: bool,
    kubeconfig: str | None,
    context: str | None,
    clusters_namespace: str,
) -> Checked:
    if live and world:
        raise click.UsageError("give --live or --world, not both")
    stored, flow_spec = World(time.time(), clusters_namespace, knows_clusters=False), None
    if world:
        from ankka_gate.files.snapshot import read_snapshot

        stored, flow_spec = _needed(read_snapshot(world))
    elif live:
        from ankka_gate.cli.stored import read_stored

        stored, flow_spec, its_namespace = read_stored(
            kubeconfig, context, clusters_namespace, UNREADABLE
        )
        namespace = namespace or its_namespace
    if crd:
        flow_spec = _needed(read_flow_spec(crd))

    # All that is read stays in use until the command ends, so collections would only walk it.
    gc.disable()
    documents, unreadable = read_paths(paths)
    checker = Checker(stored, namespace, flow_spec)
    results = checker.check(documents)
    for each in unreadable:
        say_unreadable(each)
    for skipped in checker.misplaced:
        click.echo(
            f"{printable(skipped.document.source.name, 4096)}: Secret {quote(skipped.meta.key)} is "
            f"skipped, since clusters are in namespace {quote(stored.clusters_namespace)}; "
            "see --clusters-namespace",
            err=True,
        )
    return Checked(results, unreadable, checker.world)
