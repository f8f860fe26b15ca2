"""Turns the problems that rules report into findings: waived, raised, or only a warning."""

from collections.abc import Hashable, Iterable
from typing import Any

from ankka_gate.flow.objects import Meta
from ankka_gate.flow.policy import Policy
from ankka_gate.flow.text import nearest, quote
from ankka_gate.rules.finding import LISTED_FINDINGS, Finding, Problem, Severity
from ankka_gate.rules.rule import Context, Rule, Subject

Reported = list[tuple[Rule[Any], Problem]]


def run(rules: Iterable[Rule[Subject]], subject: Subject, context: Context) -> Reported:
    return [(rule, problem) for rule in rules for problem in rule.check(subject, context)]


def _identity(rule: Rule[Any], problem: Problem) -> Hashable:
    return rule.id, problem.cause if problem.identity is None else problem.identity


class Standing:
    """The problems of the stored object. Each excuses one that is the same and no worse."""

    def __init__(self, reported: Reported) -> None:
        self._excesses: dict[Hashable, list[float]] = {}
        for rule, problem in reversed(reported):
            self._excesses.setdefault(_identity(rule, problem), []).append(problem.excess)

    def excuses(self, rule: Rule[Any], problem: Problem) -> bool:
        excesses = self._excesses.get(_identity(rule, problem))
        if excesses and problem.excess <= excesses[-1]:
            excesses.pop()
            return True
        return False


def _broken_policies(
    rule: Rule[Any], problem: Problem, flow: Meta, context: Context
) -> list[Policy] | None:
    """The policies that this problem breaks, or None if an exception waives it."""
    now = context.world.now
    if problem.policy:
        return None if problem.policy.waives(rule.id, flow, now) else [problem.policy]
    if rule.waivable and any(policy.waives(rule.id, flow, now) for policy in context.policies):
        return None
    return [
        policy
        for policy in context.policies
        if rule.id in policy.spec.deny_warnings and not policy.waives(rule.id, flow, now)
    ]


def _remedy(problem: Problem, dry_run: bool) -> str:
    near = problem.near
    # On a dry run the remedy may say why a Secret that the author can see does not count.
    if near and (meant := nearest(near.word, list(near.candidates()))):
        question = f"did you mean {near.noun} {quote(meant)}?"
        return f"{question} If not, {problem.remedy}" if dry_run and problem.basis else question
    return problem.remedy


def judge(
    reported: Reported,
    flow: Meta,
    context: Context,
    standing: Standing | None = None,
    *,
    auditing: bool = False,
) -> list[Finding]:
    findings: list[Finding] = []
    for rule, problem in reported:
        policies = _broken_policies(rule, problem, flow, context)
        if policies is None:
            continue
        if not auditing:
            policies = [policy for policy in policies if policy.spec.mode != "Audit"]
            if problem.policy and not policies:
                continue
        enforcing = [policy for policy in policies if policy.spec.mode == "Enforce"]
        denies = bool(enforcing) or (rule.severity is Severity.DENY and not problem.policy)

        listed = len(findings) < LISTED_FINDINGS
        message = (
            f"{problem.cause}; {_remedy(problem, context.dry_run) if listed else problem.remedy}"
        )
        if policies and not problem.policy:
            message += f" (policy {quote((enforcing or policies)[0].name)} does not allow this)"
        if denies and (problem.stands or (standing and standing.excuses(rule, problem))):
            denies = False
            message += " (let through, since the stored object is no better)"
        findings.append(
            Finding(
                rule.id,
                Severity.DENY if denies else Severity.WARN,
                problem.field,
                message,
                tuple(policy.name for policy in policies),
                problem.basis,
            )
        )
    return findings
