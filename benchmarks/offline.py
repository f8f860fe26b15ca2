"""`ankka-gate check` on one file and on 1,000."""

import json
import tempfile
import time
from functools import partial
from pathlib import Path

import yaml

from benchmarks import figures, workload
from tests.support.objects import secret
from tests.support.site import ankka_gate


def _timed(path, resources):
    started = time.perf_counter()
    done = ankka_gate("check", path)
    assert done.stdout.endswith(f"{resources} checked: 0 denied, 0 warnings.\n"), done
    return time.perf_counter() - started


def measure():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "world.yaml").write_text(yaml.safe_dump_all([secret("default"), workload.POLICY]))
        for number in range(1000):
            # Through JSON, so that the file has no anchors to shorten it.
            flow = json.loads(json.dumps(workload.typical(f"flow-{number}")))
            (folder / f"flow-{number}.yaml").write_text(yaml.safe_dump(flow))
        one, all = (
            partial(_timed, folder / "flow-0.yaml", "1 resource"),
            partial(_timed, folder, "1,002 resources"),
        )
        seconds = figures.interleaved(7, one=one, all=all)
    figures.show("one file", seconds["one"], "s; target 0.3 or less")
    figures.show("1,000 files", seconds["all"], "s; target 2 or less")
