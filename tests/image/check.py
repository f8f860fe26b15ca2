"""Builds the Dockerfile with buildah and runs both servers from it. Run by `make image-check`."""

import os
import shutil
import subprocess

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


def start_as_a_pod(sandbox, container, server, folder):
    """With a service account where a pod has it, and no kubeconfig."""
    account = sandbox.plane.kubeconfig_for("ankka-gate", f"ankka-gate-{server}")
    mounted = folder / "kubernetes.io" / "serviceaccount"
    mounted.mkdir(parents=True)
    (mounted / "token").write_text(account.with_suffix(".token").read_text())
    (mounted / "ca.crt").write_text((account.parent / "ca.crt").read_text())
    (mounted / "namespace").write_text("ankka-gate")
    port = sandbox.ports[f"{server}-http"]
    pod = [
        # buildah does not follow the link from /var/run.
        f"--volume={folder}:/run/secrets:ro",
        "--env=KUBERNETES_SERVICE_HOST=127.0.0.1",
        f"--env=KUBERNETES_SERVICE_PORT={sandbox.ports['apiserver']}",
    ]
    program = [f"ankka-gate-{server}", "--host=127.0.0.1", f"--http-port={port}"]
    if server == "webhook":
        program += [f"--port={sandbox.ports['webhook']}", "--cert-name=127.0.0.1"]
    process = sandbox.process(f"image-{server}")
    process.start(["buildah", "run", *pod, container, "--", *program], ENVIRONMENT)
    process.wait_until(lambda: answers_ok(port, "/readyz"))
    return psutil.Process(process.pid).children(recursive=True)[-1]


def test_both_servers_run_from_the_image(container, sandboxes, tmp_path):
    site = Site(sandboxes()).up()
    started = []
    try:
        for server in ("controller", "webhook"):
            site.sandbox.stop(server)
            started.append(start_as_a_pod(site.sandbox, container, server, tmp_path / server))

        assert [each.uids().real for each in started] == [65532, 65532]
        broken = flow("default", managed(cluster="absent"))
        assert site.try_create(broken).denied_by == ["cluster-secret-missing"]
        key = site.running(flow("default", managed()))
        becomes(lambda: site.phase(key), "Ready")
        assert site.kafka.exists("default.out")
    finally:
        for each in started:
            each.kill()
