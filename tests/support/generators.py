"""Seeded random flows and worlds, drawn from few enough names that they collide."""

import copy

from tests.support.objects import flow, managed, policy, secret, unmanaged

JUNK = [
    None,
    True,
    0,
    -1,
    1.5,
    2**70,
    "",
    "x",
    "a/b~c",
    "\x00é\n",
    [],
    [None],
    [{}],
    {},
    {"a/b~": 1},
    {"a": []},
]
CONFIGS = [
    {"retention.ms": 1000},
    {"retention.ms": "6.048e+08", "preallocate": True},
    {"retention.ms": "-1", "min.insync.replicas": "2"},
    {"log.roll.hours": "1"},
    {"vendor/key~1": 0.5},
    {"min.compaction.lag.ms": "5"},
]


def some(random, chance=0.2, **choices):
    return {
        key: random.choice(values) for key, values in choices.items() if random.random() < chance
    }


def random_flow(random, namespace, name, address):
    topics = []
    for id in random.sample("abcd", random.randint(0, 3)):
        fields = some(
            random,
            name=[f"{namespace}.x", f"{namespace}_x", f"{namespace}.y", "bad name"],
            cluster=[f"{namespace}-{n}" for n in range(3)],
            bootstrapServers=[address("one"), address("two"), "nowhere"],
            partitions=[1, 50],
            replicas=[1, 3],
            topicConfig=CONFIGS,
            consumerConfig=[{"ssl.key.password": "x"}, {"fetch.min.bytes": 1}],
        )
        fields |= some(random, 0.04, batch=[{"maxRecords": 1}], ankka=[{"project": "p"}])
        topics.append(
            managed(id, **fields)
            if random.random() < 0.7
            else unmanaged(f"{namespace}.x", id) | fields
        )
    pipeline = random.choice([None, None, namespace])
    value = flow(namespace, *topics, name=name, pipeline=pipeline, delete=random.random() < 0.2)
    for streamlet in value["spec"]["streamlets"]:
        streamlet |= some(
            random,
            0.04,
            image=[""],
            replicas=[0, 9],
            outlets=[{"a": "a"}, {"z": "z"}],
            config=[{"k": 1}],
            builtin=[False],
            parallelism=[2],
        )
    return copy.deepcopy(value)


def random_world(random, namespace, address):
    secrets = [
        secret(
            f"{namespace}-{n}",
            address(random.choice(["one", "two"])),
            random.choice([None, "ssl.key.password=x"]),
            **some(random, 0.3, partitions=[None, "60"], replicas=[None]),
        )
        for n in range(2)
    ]
    limits = some(
        random,
        0.5,
        mode=["Warn", "Audit", "Enforce"],
        partitions=[{"max": 48}],
        quota=[{"topics": 4}],
        inlineBrokers=[{"allow": []}],
        topicConfig=[{"retention.ms": {"max": 1000}}],
        denyWarnings=[["value-rewritten"], ["topic-unused"]],
        expressions=[[{"expression": "topics.size() < 3"}]],
    )
    return [*secrets, policy(namespace, **limits)]


def positions(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from positions(value[key], (*path, key))


def with_value(value, path, new):
    result = target = copy.deepcopy(value)
    for step in path[:-1]:
        target = target[step]
    target[path[-1]] = copy.deepcopy(new)
    return result


def spoiled(random, value):
    """With any JSON value at any position of its spec."""
    return with_value(
        value, random.choice(list(positions(value["spec"], ("spec",)))), random.choice(JUNK)
    )
