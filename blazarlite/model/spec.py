"""What a reservation asks for, stored as one JSON document so that it can gain fields."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from blazarlite.model import filters
from blazarlite.model.rules import RULES, Tie, rule_with

INSTANCE = "virtual:instance"
WHOLE_HOST = "physical:host"
FLAVOR = "flavor:instance"

TRAITS = "traits"
"""The host property that lists what a flavor may require or forbid."""

FILTERS = ("resource_properties", "hypervisor_properties")
NAMING_KEYS = (*FILTERS, *RULES, "prefer")
"""The fields of the document that name host keys."""
SOFT = ("prefer", "tags", "tag_affinity", "pinned", "before_end")
"""The fields that no host has to meet."""


@dataclass(frozen=True)
class Spec:
    resource_type: str
    minimum: int = 1
    maximum: int = 1
    size: dict[str, int] = field(default_factory=dict)
    """One instance's positive sizes by resource; empty for whole hosts."""
    affinity: bool | None = None
    resource_properties: str = ""
    hypervisor_properties: str = ""
    before_end: str = "default"
    rules: dict[str, str] = field(default_factory=dict)
    """The host property of each placement rule that it has, by the rule's name."""
    prefer: list[dict[str, Any]] = field(default_factory=list)
    """Each has a `filter`, as text, and a `weight`."""
    tags: list[str] = field(default_factory=list)
    tag_affinity: dict[str, int] = field(default_factory=dict)
    role: str | None = None
    standby: int = 0
    pinned: bool = False
    needs_agent: bool = False
    """It takes only hosts with an enforcing agent."""
    hidden_keys: list[str] = field(default_factory=list)
    """Keys that were private to whoever wrote the constraints. No host has them, here."""
    flavor: dict[str, Any] | None = None
    """The flavor that it named, in Nova's form, as it was at booking."""
    traits: dict[str, bool] = field(default_factory=dict)
    """The flavor's: true for required, false for forbidden."""
    cleaning_seconds: int = 0
    """Fixed at booking, so that a changed setting cannot stop a lease from shrinking."""
    preemptible: bool = False
    """A guaranteed lease may displace it. All the reservations of a lease agree on this."""
    if_needed: bool = False
    """Whether it is preemptible is decided when it gets hosts, which also clears this."""

    @property
    def whole(self) -> bool:
        return self.resource_type == WHOLE_HOST

    @property
    def fewest_slots(self) -> int:
        """How many slots it takes at least, standby included."""
        return self.minimum + self.standby

    @property
    def most_slots(self) -> int:
        return self.maximum + self.standby

    @property
    def is_grouped(self) -> bool:
        """Whether its slots must stay together."""
        return bool(self.affinity or rule_with(Tie.TOGETHER, self.rules))

    def value_of(self, name: str) -> Any:
        """Read a field by its name in the document, where each rule is a field of its own."""
        return self.rules.get(name) if name in RULES else getattr(self, name)


def read_spec(document: str) -> Spec:
    fields = json.loads(document)
    rules = {name: key for name in RULES if (key := fields.pop(name, None))}
    return Spec(**fields, rules=rules)


def write_spec(spec: Spec) -> str:
    """Write the stored document. It leaves out defaults, which makes those part of the format."""
    document: dict[str, Any] = {}
    for name, value in vars(spec).items():
        if value != _UNSET[name]:
            document |= value if name == "rules" else {name: value}
    return json.dumps(document)


_UNSET = vars(Spec(resource_type=""))


def filter_of(spec: Spec) -> filters.Filter:
    """Combine the two filters that a host must match."""
    return filters.all_of(*(filters.parse(getattr(spec, name)) for name in FILTERS))


def trait_filter(spec: Spec) -> filters.Filter:
    """Make a filter of the traits that the flavor requires and forbids."""
    terms = ((filters.Condition("has", TRAITS, (name,)), has) for name, has in spec.traits.items())
    return filters.all_of(
        *(term if has else filters.Combination("not", (term,)) for term, has in terms)
    )


def keys_named(spec: Spec, *names: str) -> set[str]:
    """Collect the host keys that these fields name, or that any of the spec's fields does."""
    keys: set[str] = set()
    for name in names or NAMING_KEYS:
        value = spec.value_of(name)
        if name == "prefer":
            keys.update(*(filters.keys_of(filters.parse(liked["filter"])) for liked in value))
        elif name in FILTERS:
            keys |= filters.keys_of(filters.parse(value))
        elif value:
            keys.add(value)
    return keys


def keys_required(spec: Spec) -> set[str]:
    """Collect the host keys that decide which hosts it may have."""
    return keys_named(spec, *FILTERS, *RULES) | ({TRAITS} if spec.traits else set())


def same_kind_of_slots(old: Spec, new: Spec) -> bool:
    """Whether the specs differ at most in their counts and in what no host has to meet."""
    free = ("minimum", "maximum", "standby", "hidden_keys", "preemptible", "if_needed", *SOFT)
    differently_hidden = set(old.hidden_keys) ^ set(new.hidden_keys)
    if differently_hidden and differently_hidden & keys_named(new, *FILTERS, *RULES):
        return False
    return old == replace(new, **{name: getattr(old, name) for name in free})


def counts_are_lowered(old: Spec, new: Spec) -> bool:
    return new.minimum < old.minimum or new.maximum < old.maximum or new.standby < old.standby


def counts_are_raised(old: Spec, new: Spec) -> bool:
    return counts_are_lowered(new, old)


def size_is_lowered(old: Spec, new: Spec) -> bool:
    return size_is_raised(new, old)


def size_is_raised(old: Spec, new: Spec) -> bool:
    """Whether a slot gets more of any resource, whatever it gets less of."""
    return any(count > old.size.get(name, 0) for name, count in new.size.items())


def filter_length(specs: Iterable[Spec]) -> int:
    """Add up the characters in all of the specs' filters, preferences included."""
    return sum(
        sum(len(getattr(spec, name)) for name in FILTERS)
        + sum(len(liked["filter"]) for liked in spec.prefer)
        for spec in specs
    )
