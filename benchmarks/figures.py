"""Repeated measurements, shown as a median and a range."""

import statistics


def spread(values, digits=2):
    middle, least, most = statistics.median(values), min(values), max(values)
    return f"{middle:,.{digits}f} ({least:,.{digits}f} to {most:,.{digits}f})"


def percentile(values, share):
    return sorted(values)[min(len(values) - 1, int(len(values) * share))]


def interleaved(rounds, **measurements):
    """Each round takes every measurement once, starting with a different one."""
    names = list(measurements)
    results = {name: [] for name in names}
    for number in range(rounds):
        for name in names[number % len(names) :] + names[: number % len(names)]:
            results[name].append(measurements[name]())
    return results


def show(name, values, unit, digits=2):
    print(f"{name}: {spread(values, digits)} {unit}", flush=True)


def show_ratio(name, ours, reference, target=""):
    ratios = [a / b for a, b in zip(ours, reference, strict=True)]
    print(f"{name}: {spread(ratios)} times" + (f"; target {target}" if target else ""), flush=True)
