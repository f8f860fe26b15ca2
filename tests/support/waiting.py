"""Waiting on conditions."""

import asyncio
import time


def eventually(probe, within=20):
    """The probe's first true result."""
    deadline = time.monotonic() + within
    while not (result := probe()):
        assert time.monotonic() < deadline, f"still {result!r} after {within} s"
        time.sleep(0.03)
    return result


def becomes(probe, expected, within=20):
    deadline = time.monotonic() + within
    while (result := probe()) != expected:
        assert time.monotonic() < deadline, f"{result!r}, not {expected!r}, after {within} s"
        time.sleep(0.03)


def stays(probe, expected, seconds=1.5):
    """For what must not happen. The default outlasts one poll."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        assert probe() == expected
        time.sleep(0.05)


async def soon(probe, within=20):
    return await asyncio.to_thread(eventually, probe, within)
