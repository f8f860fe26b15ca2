"""The AnkkaFlow CRDs that the tests run under: ours, and ankka-flow's own if they are at hand."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import yaml

from ankka_gate.bundled import FLOW_CRD_FILE
from tests.support.objects import ROOT

UPSTREAM = Path(os.environ.get("ANKKA_FLOW_UPSTREAM") or ROOT.parent / "shared" / "upstream")


@dataclass(frozen=True)
class Crd:
    path: Path

    @property
    def ours(self):
        return self.path == FLOW_CRD_FILE

    @cached_property
    def generations(self):
        """Those whose flows it takes."""
        (version,) = yaml.safe_load(self.path.read_text())["spec"]["versions"]
        fields = version["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]
        marks = {"engine": "descriptorVersion", "sidecar": "protocolVersion"}
        return [generation for generation, mark in marks.items() if mark in fields]

    def phase(self, phase):
        """What a flow in this phase shows. Under the platform's CRD its status is not ours."""
        return phase if self.ours else None


OURS = Crd(FLOW_CRD_FILE)
CRDS = {"ours": OURS} | {
    path.stem.removeprefix("crd-"): Crd(path) for path in sorted(UPSTREAM.glob("crd-*.yaml"))
}
