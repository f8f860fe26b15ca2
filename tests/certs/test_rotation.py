"""The certificate Secret through time, and the context that serves it."""

import asyncio
import ssl
import time

import pytest

from certs.issuing import issue_ca, issue_serving, names_of, read_certificates
from certs.rotation import Wanted, advance
from certs.serving import ServingContext
from tests.support.objects import NOW
from tests.support.security import client_pair
from tests.support.waiting import soon

DAY = 86400
WANTED = Wanted(frozenset({"webhook.svc"}), 90 * DAY, 365 * DAY)


def vouches(bundle, data, now):
    (served,) = read_certificates(data["tls.crt"])
    issuers = [ca for ca in read_certificates(bundle) if ca.subject == served.issuer]
    for ca in issuers:
        served.verify_directly_issued_by(ca)
    return bool(issuers) and all(
        now < c.not_valid_after_utc.timestamp() for c in (served, *issuers)
    )


def test_over_years_either_bundle_vouches_for_either_certificate():
    data = advance({}, WANTED, NOW, 0)
    renewals, signers = [], set()
    for day in range(1, 1100):
        now, before = NOW + day * DAY, data
        data = advance(before, WANTED, now, DAY)
        # The API server and each replica may be one step behind.
        assert all(vouches(a["ca.crt"], b, now) for a in (before, data) for b in (before, data))
        assert advance(data, WANTED, now, 0) == data
        renewals += [day] * (data["tls.crt"] != before["tls.crt"])
        signers.add(data["signer.crt"])
    assert renewals[:3] == [60, 120, 180]
    assert len(signers) == 5
    assert len(read_certificates(data["ca.crt"])) <= 2


def test_new_ca_does_not_sign_until_it_has_been_published():
    first = advance({}, WANTED, NOW, 0)
    waiting = advance(advance(first, WANTED, NOW + 250 * DAY, DAY), WANTED, NOW + 260 * DAY, 0)
    assert (waiting["signer.crt"], "next.crt" in waiting) == (first["signer.crt"], True)


@pytest.mark.parametrize("key", ["tls.crt", "tls.key", "ca.crt", "signer.crt", "signer.key"])
def test_damaged_secret_is_mended(key):
    data = advance(advance({"other": b"kept"}, WANTED, NOW, 0) | {key: b"junk"}, WANTED, NOW + 1, 0)
    assert vouches(data["ca.crt"], data, NOW + 1)
    assert (data["other"], data[key] != b"junk") == (b"kept", True)


def test_secret_that_expired_while_nothing_ran_starts_over():
    later = NOW + 1000 * DAY
    data = advance(advance({}, WANTED, NOW, 0), WANTED, later, 0)
    assert vouches(data["ca.crt"], data, later)


def test_replicas_that_want_different_names_do_not_fight():
    other = WANTED._replace(names=frozenset({"127.0.0.1"}))
    data = advance(advance({}, WANTED, NOW, 0), other, NOW, 0)
    assert names_of(read_certificates(data["tls.crt"])[0]) == {"webhook.svc", "127.0.0.1"}
    assert advance(data, WANTED, NOW, 0) == data


async def served_by(serving, ca, identity=None):
    """The serial number that a new connection is shown."""

    def greet(reader, writer):
        writer.write(b"hi")
        writer.close()

    trust = ssl.create_default_context(cadata=ca.certificate_pem.decode())
    if identity:
        trust.load_cert_chain(identity)
    async with await asyncio.start_server(greet, "127.0.0.1", 0, ssl=serving.context) as server:
        reader, writer = await asyncio.open_connection(*server.sockets[0].getsockname(), ssl=trust)
        serial = int(writer.get_extra_info("peercert")["serialNumber"], 16)
        await reader.readexactly(2)
        writer.close()
        return serial


async def test_mounted_pair_is_reloaded_and_a_mismatched_one_is_not(tmp_path, caplog):
    ca = issue_ca(time.time(), DAY)
    old, new = (issue_serving(ca, {"127.0.0.1"}, time.time(), DAY) for _ in range(2))
    (tmp_path / "tls.crt").write_bytes(old.certificate_pem)
    (tmp_path / "tls.key").write_bytes(old.key_pem)
    serving = ServingContext()
    following = asyncio.create_task(serving.follow_directory(tmp_path))
    await serving.loaded.wait()

    (tmp_path / "tls.crt").write_bytes(new.certificate_pem)
    await soon(lambda: "not a pair" in caplog.text)
    assert await served_by(serving, ca) == old.certificate.serial_number

    serving.loaded.clear()
    (tmp_path / "tls.key").write_bytes(new.key_pem)
    await serving.loaded.wait()
    assert await served_by(serving, ca) == new.certificate.serial_number
    following.cancel()


async def test_client_ca_admits_only_its_clients(tmp_path):
    ca = issue_ca(time.time(), DAY)
    pair, client = issue_serving(ca, {"127.0.0.1"}, time.time(), DAY), client_pair(ca)
    (tmp_path / "ca.crt").write_bytes(ca.certificate_pem)
    (tmp_path / "client.pem").write_bytes(client.key_pem + client.certificate_pem)
    serving = ServingContext(str(tmp_path / "ca.crt"))
    serving.offer(pair.certificate_pem, pair.key_pem)

    assert await served_by(serving, ca, tmp_path / "client.pem") == pair.certificate.serial_number
    with pytest.raises((OSError, EOFError)):
        await served_by(serving, ca)
