"""Match the rows of two sides by tool, phase and settings, never by position."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field

from labbook.measurements import Record, settings_of

# Rows that differ in these did different work. So do operations that differ in any parameter.
WORKLOAD = {"pp", "tg", "depth", "B"}
ENVIRONMENT = {"device", "backend", "cpu", "threads"}


@dataclass(frozen=True)
class Pair:
    """The launches of both sides that measured the same thing."""

    settings: Record
    before: list[Record]
    after: list[Record]


@dataclass
class Pairing:
    pairs: list[Pair] = field(default_factory=list)
    unpaired: list[Record] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def pair(before: list[Record], after: list[Record]) -> Pairing:
    """Pair the rows of each tool and set-up. Every row ends up in a pair or among the unpaired."""
    pairing = Pairing()
    befores, afters = (_group(side, _family) for side in (before, after))
    for family in befores | afters:
        _pair_family(befores[family], afters[family], pairing)
    return pairing


def _family(row: Record) -> Hashable:
    return row["tool"], row.get("setup"), row.get("op")


def _pair_family(before: list[Record], after: list[Record], pairing: Pairing) -> None:
    ignored = _differences_throughout(before, after) if before and after else {}
    befores, afters = (_group(side, lambda row: _key(row, ignored)) for side in (before, after))
    paired_so_far = len(pairing.pairs)
    for key in befores | afters:
        old, new = befores[key], afters[key]
        if not old or not new:
            reason = "not on the other side"
        elif not _are_launches(old) or not _are_launches(new):
            reason = "one side has it several times"
        else:
            settings = {n: value for n, value in settings_of(old[0]).items() if n not in ignored}
            pairing.pairs.append(Pair(settings, old, new))
            continue
        pairing.unpaired += [row | {"reason": reason} for row in old + new]
    if len(pairing.pairs) > paired_so_far:
        pairing.warnings += _explain(ignored, before[0]["side"], after[0]["side"])


def _key(row: Record, ignored: Iterable[str]) -> Hashable:
    settings = frozenset(item for item in settings_of(row).items() if item[0] not in ignored)
    return row["phase"], row["unit"], settings


def _are_launches(rows: list[Record]) -> bool:
    """Equal rows may be different machines or model files, unless they are marked as launches."""
    launches = {row["launch"] for row in rows} - {None}
    return len(rows) == 1 or len(launches) == len(rows)


Differences = dict[str, tuple[set[object], set[object]]]


def _differences_throughout(before: list[Record], after: list[Record]) -> Differences:
    """The settings to pair without: those that one side omits, or that are the change itself."""
    differences: Differences = {}
    for name in dict.fromkeys(name for row in before + after for name in settings_of(row)):
        old, new = ({row.get(name) for row in side} for side in (before, after))
        is_work = name in WORKLOAD or (before[0]["phase"] == "op" and name not in ENVIRONMENT)
        is_omitted = {None} in (old, new) and all(
            _kinds(side, [*differences, name]) == _kinds(side, []) for side in (before, after)
        )
        is_the_change = len(old) == len(new) == 1 and old != new and not is_work
        if is_omitted or is_the_change:
            differences[name] = old, new
    return differences


def _kinds(rows: list[Record], ignored: list[str]) -> int:
    return len({_key(row, ignored) for row in rows})


def _explain(differences: Differences, before: str, after: str) -> list[str]:
    changes, omitted = [], defaultdict(list)
    for name, (old, new) in differences.items():
        if {None} in (old, new):
            values = ", ".join(sorted(str(value) for value in (old | new) - {None}))
            omitted[after if old == {None} else before].append(f"{name} ({values})")
        else:
            changes.append(f"{name} ({next(iter(old))} → {next(iter(new))})")
    findings = [f"{before} and {after} differ throughout in {', '.join(changes)}"] * bool(changes)
    findings += [f"Only {side} states {', '.join(names)}" for side, names in omitted.items()]
    return [f"{finding}; rows are paired on the other settings." for finding in findings]


def _group(rows: list[Record], key: Callable[[Record], Hashable]) -> dict[Hashable, list[Record]]:
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return groups
