"""Runs rules, and turns their problems into findings: waived, raised, or only a warning."""

from collections.abc import Generator, Hashable, Iterable, Iterator
from functools import cached_property
from itertools import chain, islice
from typing import Any, Generic

from msgspec import structs

from ankka_gate.flow.objects import Meta
from ankka_gate.flow.paths import FieldPath, shown
from ankka_gate.flow.policy import Policy
from ankka_gate.flow.resolve import ResolvedFlow, ResolvedTopic
from ankka_gate.rules.edits import Edits
from ankka_gate.rules.finding import LISTED_FINDINGS, Finding, Problem, Severity
from ankka_gate.rules.messages import Messages
from ankka_gate.rules.rule import Context, Part, Rule, Subject
from ankka_gate.topology.topic_ref import ref_of

# Work that stops at each `yield`, so that its caller can do something else.
Steps = Generator[None, None, None]

# The length of spec.topics[i].
_TOPIC_PATH_STEPS = 3
_PROBLEMS_IN_A_STEP = 200
# Up to this many of one rule's stored problems are quicker to compare than to sort by edit.
_FEW_PROBLEMS = 100


def _identity(problem: Problem) -> Hashable:
    return problem.cause if problem.identity is None else problem.identity


class Ratchet:
    """One rule's problems in the stored object. Each excuses one that is the same and no worse."""

    def __init__(self) -> None:
        # By identity, the first problem's last.
        self._excesses: dict[Hashable, list[float]] = {}

    def fill(self, problems: Iterable[Problem]) -> Steps:
        for number, problem in enumerate(problems, 1):
            self._excesses.setdefault(_identity(problem), []).append(problem.excess)
            if number % _PROBLEMS_IN_A_STEP == 0:
                yield
        for excesses in self._excesses.values():
            excesses.reverse()

    def excuses(self, problem: Problem) -> bool:
        excesses = self._excesses.get(_identity(problem))
        if excesses and problem.excess <= excesses[-1]:
            excesses.pop()
            return True
        return False


class Enforcer(Generic[Subject]):
    """Gathers the findings about one subject.

    With a `limit` it keeps that many denials and as many warnings. Past those it does only the work
    that could change the verdict. In an audit it also keeps the first finding of each rule and
    policy, and for a rule that `guards_topics` the first about each topic.
    """

    def __init__(
        self,
        subject: Subject,
        meta: Meta,
        context: Context,
        *,
        stored: Subject | None = None,
        limit: int | None = None,
    ) -> None:
        self.findings: list[Finding] = []
        self._subject = subject
        self._meta = meta
        self._context = context
        self._stored = stored
        self._limit = limit
        self._denials = 0
        self._kinds_found: set[Hashable] = set()
        self._topics: dict[FieldPath, ResolvedTopic] | None = None
        self._messages: Messages | None = None
        self._edits: Edits | None = None

    def apply(self, rules: Iterable[Rule[Subject]]) -> Steps:
        subject, context = self._subject, self._context
        for rule in rules:
            problems = rule.check(subject, context)
            if first := next(problems, None):
                yield from self._apply_rule(rule, chain([first], problems))
                if self._has_ended():
                    return
            yield

    @cached_property
    def _with_exceptions(self) -> list[Policy]:
        return [policy for policy in self._context.policies if policy.spec.exceptions]

    def _has_ended(self) -> bool:
        """No further finding would be kept, or change the verdict."""
        return self._denials == self._limit and not self._context.auditing

    def _has_room_for_warning(self) -> bool:
        return self._limit is None or len(self.findings) - self._denials < self._limit

    def _stored_problems(self, rule: Rule[Any], stored: Any) -> Iterator[Problem]:
        enforcing = tuple(each for each in self._context.policies if each.spec.mode == "Enforce")
        return rule.check(stored, structs.replace(self._context, policies=enforcing))

    def _apply_rule(self, rule: Rule[Subject], problems: Iterator[Problem]) -> Steps:
        ratchet = Ratchet()
        if self._stored is not None and self._may_deny(rule, None):
            stored = self._stored_problems(rule, self._stored)
            most = min(self._limit, _FEW_PROBLEMS) if self._limit and rule.judges_each else None
            yield from ratchet.fill(islice(stored, most))
            if rule.judges_each and next(stored, None):
                yield from self._apply_to_edits(rule, rule.judges_each)
                return
        yield from self._take_all(rule, self._subject, problems, ratchet)

    def _apply_to_edits(self, rule: Rule[Any], part: Part) -> Steps:
        """For a stored flow with very many problems. Only its edits are compared."""
        assert isinstance(self._subject, ResolvedFlow) and isinstance(self._stored, ResolvedFlow)
        self._edits = self._edits or Edits(self._subject, self._stored)
        untouched, edited, before = self._edits.split(part)
        ratchet = Ratchet()
        yield from ratchet.fill(self._stored_problems(rule, before))
        yield from self._take_all(rule, edited, rule.check(edited, self._context), ratchet)
        for problem in islice(rule.check(untouched, self._context), self._limit):
            if not self._has_room_for_warning():
                return
            self._take(rule, structs.replace(problem, stands=True), ratchet)

    def _take_all(
        self, rule: Rule[Any], subject: Any, problems: Iterator[Problem], ratchet: Ratchet
    ) -> Steps:
        context, number = self._context, 0
        while problem := next(problems, None):
            if not self._take(rule, problem, ratchet):
                if problem.policy is None or self._has_ended():
                    return
                # A rule goes through the policies in order, so it starts again with the next one.
                later = context.policies[context.policies.index(problem.policy) + 1 :]
                context = structs.replace(context, policies=later)
                problems = rule.check(subject, context)
            if (number := number + 1) % _PROBLEMS_IN_A_STEP == 0:
                yield

    def _may_deny(self, rule: Rule[Subject], policy: Policy | None) -> bool:
        """`policy` is the one whose limit is broken, if one is."""
        if policy:
            return policy.spec.mode == "Enforce"
        return rule.severity is Severity.DENY or any(
            rule.id in each.spec.deny_warnings for each in self._context.policies
        )

    def _topic_of(self, problem: Problem) -> ResolvedTopic | None:
        if problem.topic or not isinstance(self._subject, ResolvedFlow):
            return problem.topic
        if self._topics is None:
            self._topics = self._subject.topics_by_path()
        topics, path = self._topics, problem.field
        return topics.get(path[:_TOPIC_PATH_STEPS]) or topics.get(path)

    def _broken_policies(
        self, rule: Rule[Subject], problem: Problem, topic: ResolvedTopic | None
    ) -> list[Policy] | None:
        """The policies that this problem breaks, or None if it is not to be reported."""
        context = self._context

        def waives(policy: Policy) -> bool:
            name = topic.name if topic else None
            return bool(policy.spec.exceptions) and policy.waives(
                rule.id, self._meta, context.world.now, name
            )

        def counts(policy: Policy) -> bool:
            return (context.auditing or policy.spec.mode != "Audit") and not waives(policy)

        if problem.policy:
            return [problem.policy] if counts(problem.policy) else None
        if rule.waivable and any(map(waives, self._with_exceptions)):
            return None
        # A policy can raise a warning. One that lists a denial there has no say in it.
        if rule.severity is Severity.DENY or problem.only_warns:
            return []
        return [p for p in context.policies if rule.id in p.spec.deny_warnings and counts(p)]

    def _take(self, rule: Rule[Subject], problem: Problem, ratchet: Ratchet) -> bool:
        """False if the rule's further problems under the same policy need no look."""
        topic = self._topic_of(problem)
        if (policies := self._broken_policies(rule, problem, topic)) is None:
            # An exception for some topics leaves the others to be judged.
            return topic is not None and self._broken_policies(rule, problem, None) is not None
        enforcing = [policy for policy in policies if policy.spec.mode == "Enforce"]
        would_deny = bool(enforcing) or (
            rule.severity is Severity.DENY and not (problem.policy or problem.only_warns)
        )
        denies = would_deny and not (problem.stands or ratchet.excuses(problem))

        kept = self._denials if denies else len(self.findings) - self._denials
        has_room = self._limit is None or kept < self._limit
        if self._context.auditing:
            about = topic.index if topic and rule.guards_topics else None
            kind = rule.id, denies, about, *(policy.name for policy in policies)
            is_first = kind not in self._kinds_found
            self._kinds_found.add(kind)
        if has_room or (self._context.auditing and is_first):
            self._messages = self._messages or Messages(self._meta, self._context)
            message = self._messages.of(
                rule,
                problem,
                topic,
                in_full=kept < LISTED_FINDINGS,
                policies=enforcing or policies,
                would_deny=would_deny,
                denies=denies,
            )
            self._keep(rule, problem, topic, message, policies, denies=denies)
        if has_room or (self._context.auditing and rule.guards_topics):
            return True
        return not denies and (would_deny or self._may_deny(rule, problem.policy))

    def _keep(
        self,
        rule: Rule[Subject],
        problem: Problem,
        topic: ResolvedTopic | None,
        message: str,
        policies: list[Policy],
        *,
        denies: bool,
    ) -> None:
        self._denials += denies
        self.findings.append(
            Finding(
                rule.id,
                Severity.DENY if denies else Severity.WARN,
                shown(problem.field),
                message,
                policies=tuple(policy.name for policy in policies),
                basis=problem.basis,
                path=problem.field,
                topic=ref_of(topic, self._context.world.cluster_ids) if topic else None,
                blocks=denies and rule.severity is Severity.DENY and not rule.waivable,
                from_policy=problem.policy is not None,
            )
        )
