"""Sandboxes that start at the same time."""

import subprocess
import sys

from ankka_gate.sandbox import processes


def test_port_that_nothing_listens_on_yet_is_not_handed_to_another_process():
    taken = processes.free_port()
    program = f"""
import random
from ankka_gate.sandbox.processes import free_port
draws, draw = [{taken}], random.SystemRandom().randrange
random.SystemRandom.randrange = lambda _, *bounds: draws.pop() if draws else draw(*bounds)
print(free_port(), len(draws))
"""
    other, draws_left = map(int, subprocess.check_output([sys.executable, "-c", program]).split())

    assert (other != taken, draws_left) == (True, 0)
