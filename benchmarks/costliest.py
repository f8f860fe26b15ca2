"""The processor time of the costliest reviews, and the seeded search that finds them.

Both of the webhook's steps are timed, from a request's bytes to its answer's, without a server.
The webhook's time limit is lifted, since a review that is cut off would look cheaper than it is.
"""

import asyncio
import gc
import json
import os
import random
import time
from functools import cache
from unittest import mock

from ankka_gate.flow.mutation import edited, edits_for
from ankka_gate.serving.program import GC_THRESHOLDS
from benchmarks import figures
from benchmarks.costly_flows import (
    OPERATIONS,
    POLICIES,
    REWRITE,
    UPDATE,
    WAYS,
    Recipe,
    flow_of,
    largest_plain,
    stored_before,
    world_with,
)
from webhook import hooks
from webhook.admission import read_request, write_answer
from webhook.live_reads import Reviewer
from webhook.verdicts import Enforcement, Verdicts

# The search's worst finds, now and earlier. An update is of a flow that got past the webhook.
WORST = [
    Recipe(("a neighbour's topics",)),
    Recipe(("a neighbour's topics", "nested values"), "twenty that warn"),
    Recipe(("small settings", "nested values")),
    Recipe(("distinct values",), "twenty that warn"),
    Recipe(("missing inputs", "plain"), "twenty that warn"),
    Recipe(("numeric configs",)),
    Recipe(("undeclared ports",)),
    Recipe(("plain",), "twenty that deny", operation=UPDATE),
    Recipe(("numeric settings",), operation=UPDATE),
    Recipe(("numeric settings", "credentials", "one id"), operation=UPDATE),
    Recipe(("undeclared parameters",), operation=UPDATE),
    Recipe(("brokers", "small settings"), "twenty that deny", operation=UPDATE),
    Recipe(("a neighbour's names", "differing contracts"), "twenty that deny", operation=UPDATE),
    Recipe(("refused settings",), operation=REWRITE),
    Recipe(("plain",), "twenty that deny", operation=REWRITE),
    Recipe(
        ("a neighbour's names", "nested values", "undeclared ports"),
        "twenty that deny",
        operation=REWRITE,
    ),
]
_PLAIN = Recipe(("plain",))
_ROUNDS = 30


class _ReadsOfTheSameWorld:
    def __init__(self, world):
        self._world = world

    async def read(self, wanted):
        world = self._world
        sources = {
            "cluster": world.clusters.get,
            "flow": world.flows.get,
            "namespace": world.namespaces.get,
            "flows": world.flows.in_namespace,
            "grants": lambda key: [],
        }
        return {ref: sources[ref.kind](ref.key) for ref in wanted}


def _body(flow, old):
    request = {"uid": "1", "namespace": "heavy", "name": "heavy", "object": flow, "oldObject": old}
    request["operation"] = "UPDATE" if old else "CREATE"
    return json.dumps({"request": request}, separators=(",", ":")).encode()


_world_with, _largest_plain = cache(world_with), cache(largest_plain)


def timer_of(recipe):
    """A function that gives the milliseconds of one admission."""
    written = flow_of(recipe.ways, _largest_plain()[1] + 5000 * (recipe.ways == _PLAIN.ways))
    mutated = edited(written, edits_for("heavy", written["spec"]))
    old = stored_before(mutated, recipe.operation)
    steps = (hooks.mutate_flow, _body(written, old)), (hooks.validate_flow, _body(mutated, old))
    world = _world_with(recipe.policies)

    async def admit():
        reviewer = Reviewer(lambda: world, _ReadsOfTheSameWorld(world))
        verdicts = Verdicts(reviewer, Enforcement(), lambda: True)
        for hook, body in steps:
            answer = write_answer(await verdicts.answer(hook, read_request(body), 3000))
            assert b"flow-too-large" not in answer, recipe
            assert b"cannot check now" not in answer, recipe

    def milliseconds():
        # As in the servers, what was there at the start is not walked again.
        gc.freeze()
        gc.set_threshold(*GC_THRESHOLDS)
        started = time.process_time()
        with mock.patch("webhook.verdicts._ANSWER_WITHIN", 600):
            asyncio.run(admit())
        took = (time.process_time() - started) * 1000
        gc.unfreeze()
        return took

    return milliseconds


def _neighbour_of(recipe, source):
    ways = list(recipe.ways)
    match source.randrange(3):
        case 0 if len(ways) < 3:
            ways.append(source.choice(list(WAYS)))
        case 1:
            return recipe._replace(policies=source.choice(POLICIES))
        case _:
            ways[source.randrange(len(ways))] = source.choice(list(WAYS))
    return recipe._replace(ways=tuple(dict.fromkeys(ways)))


def _search(operation, source):
    """Tries each way, and then changes the costliest at random."""
    plain, costs = _PLAIN._replace(operation=operation), {}
    plain_timer = timer_of(plain)

    def cost_of(recipe):
        """Against the same operation on a plain flow, timed in turns since the machine drifts."""
        if recipe not in costs:
            times = figures.interleaved(2, ours=timer_of(recipe), plain=plain_timer)
            costs[recipe] = min(times["ours"]) / min(times["plain"])

    def costliest(count):
        return sorted(costs, key=costs.get, reverse=True)[:count]

    for way in WAYS:
        cost_of(plain._replace(ways=(way,)))
    for policies in POLICIES[1:]:
        cost_of(plain._replace(policies=policies))
    for _ in range(_ROUNDS):
        cost_of(_neighbour_of(source.choice(costliest(10)), source))
    for recipe in costliest(5):
        print(f"{costs[recipe]:.1f} times: {recipe}", flush=True)


def search():
    source = random.Random(int(os.environ.get("SEARCH_SEED", 1)))
    for operation in OPERATIONS:
        _search(operation, source)


def measure():
    plain = {each: timer_of(_PLAIN._replace(operation=each)) for each in OPERATIONS}
    for recipe in WORST:
        times = figures.interleaved(5, ours=timer_of(recipe), plain=plain[recipe.operation])
        figures.show(str(recipe), times["ours"], "ms", 0)
        figures.show("  the same with a plain flow of the largest size", times["plain"], "ms", 0)
        figures.show_ratio("  against that", times["ours"], times["plain"], "3 or less")
