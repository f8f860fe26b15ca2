"""`ankka-gate reset`."""

from typing import Any

import click

from ankka_gate.cli.administration import Call, flow_flags, require_known
from ankka_gate.flow.model import Flow
from ankka_gate.operations.actions import Plan
from ankka_gate.operations.reset import plan_reset
from ankka_gate.operations.workspace import Workspace


@click.command()
@flow_flags()
@click.option(
    "--streamlet", "only", multiple=True, help="Only this streamlet's inlets. Repeatable."
)
def reset(only: tuple[str, ...], **flags: Any) -> None:
    """Move the consumer groups of a flow's inlets to the earliest offsets.

    While one of them has members, none is moved. Exits as `topics` does.
    """

    async def planner(workspace: Workspace, flows: list[Flow]) -> Plan:
        require_known("--streamlet", only, {s.name for s in flows[0].spec.streamlets}, "streamlet")
        return await plan_reset(workspace, flows[0], only)

    Call(**flags).execute(planner)
