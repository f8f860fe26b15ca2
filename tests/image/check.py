"""Builds the Dockerfile with buildah and runs both servers from it. Run by `make image-check`."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import psutil
import pytest

from ankka_gate.sandbox.probes import answers_ok
from tests.support.objects import ROOT, flow, managed
from tests.support.site import Site
from tests.support.waiting import becomes

ENVIRONMENT = {"BUILDAH_ISOLATION": "chroot", "STORAGE_DRIVER": "vfs"}
CA_BUNDLE = "etc/ssl/certs/ca-certificates.crt"


def buildah(*arguments):
    command = ["buildah", *map(str, arguments)]
    return subprocess.check_output(command, env=os.environ | ENVIRONMENT, text=True).strip()


def bootstrapped_base(folder):
    """For a machine that reaches Debian's packages and no image registry."""
    packages = "--include=python3,python3-venv,ca-certificates"
    subprocess.run(["debootstrap", "--variant=minbase", packages, "bookworm", folder], check=True)
    shutil.copy(f"/{CA_BUNDLE}", folder / CA_BUNDLE)
    container = buildah("from", "scratch")
    buildah("add", container, folder, "/")
    buildah("config", f"--env=PIP_CERT=/{CA_BUNDLE}", "--env=PATH=/usr/bin:/bin", container)
    buildah("commit", "--rm", container, "localhost/ankka-gate-base")
    return "localhost/ankka-gate-base"


@pytest.fixture
def container(tmp_path):
    base = os.environ["BASE"]
    if base == "debootstrap":
        base = bootstrapped_base(tmp_path / "base")
    print(buildah("build", f"--build-arg=BASE={base}", "-t", "localhost/ankka-gate", ROOT)[-400:])
    print(buildah("images"))
    name = buildah("from", "localhost/ankka-gate")
    yield name
    buildah("rm", name)


def test_both_servers_run_from_the_image(container, sandboxes):
    site = Site(sandboxes()).up()
    sandbox, ports = site.sandbox, site.sandbox.ports
    started = []
    with tempfile.TemporaryDirectory() as shared:
        Path(shared).chmod(0o755)
        try:
            for server in ("controller", "webhook"):
                sandbox.stop(server)
                account = sandbox.plane.kubeconfig_for("ankka-gate", f"ankka-gate-{server}")
                for name in (account.name, account.with_suffix(".token").name, "ca.crt"):
                    text = (account.parent / name).read_text()
                    (Path(shared) / name).write_text(text.replace(str(account.parent), "/mnt"))
                flags = [
                    f"--kubeconfig=/mnt/{account.name}",
                    "--host=127.0.0.1",
                    f"--http-port={ports[f'{server}-http']}",
                ]
                flags += [f"--port={ports['webhook']}", "--cert-name=127.0.0.1"] * (
                    server == "webhook"
                )
                process = sandbox.process(f"image-{server}")
                process.start(
                    [
                        "buildah",
                        "run",
                        "-v",
                        f"{shared}:/mnt:ro",
                        container,
                        "--",
                        f"ankka-gate-{server}",
                        *flags,
                    ],
                    ENVIRONMENT,
                )
                process.wait_until(lambda port=ports[f"{server}-http"]: answers_ok(port, "/readyz"))
                started.append(psutil.Process(process.pid).children(recursive=True)[-1])

            assert [each.uids().real for each in started] == [65532, 65532]
            assert site.try_create(flow("default", managed(cluster="absent"))).denied_by == [
                "cluster-secret-missing"
            ]
            key = site.running(flow("default", managed()))
            becomes(lambda: site.phase(key), "Ready")
            assert site.kafka.exists("default.out")
        finally:
            for each in started:
                each.kill()
