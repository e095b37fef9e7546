"""Which column of a table plays which role."""

import re
from collections.abc import Mapping, Sequence
from typing import Literal

from lcsrec._core.errors import InputError, InputTypeError

Column = str | int | Sequence[str | int] | Literal[False] | None
"""A column's name, or its number from 1. None finds it, and False leaves the role empty.

A time may be several columns: a date and a time of day, or year, month, day and so on.
"""

Roles = dict[str, list[int]]

_USERS = "user customer visitor member reviewer listener client account profile u"
_ITEMS = "item movie artist product book track song film anime game article business video i"


def _id_tiers(nouns: str, also: str) -> list[set[str]]:
    bare = nouns.split()
    with_id = {form for noun in bare for form in (f"{noun}id", f"id{noun}")}
    others = {noun + end for noun in bare for end in ("s", "name", "idx", "index", "no", "key")}
    return [with_id, {*bare, *also.split()} - {"u", "i"}, others]


# For each role, its usual names from the surest down. A match in one tier ends the search.
_NAMES = {
    "user": [*_id_tiers(_USERS, ""), {"session", "sessionid"}],
    "item": [*_id_tiers(_ITEMS, "asin isbn sku"), {"title"}],
    "rating": [{"rating", "ratings", "score", "stars", "overall", "rate"}],
    "count": [{"weight", "count", "counts", "plays", "playcount", "listencount", "clicks"}],
    "time": [
        {"timestamp", "unixtime", "unixreviewtime", "epoch", "ts", "datetime"},
        {"time", "times", "date", "ratedat", "createdat"},
    ],
    "title": [{"title", "movietitle", "itemtitle"}, {"name", "itemname", "artistname", "label"}],
    "feature": [
        {
            f"{noun}{end}"
            for noun in ("feature", "genre", "tag", "director")
            for end in ("id", "ids")
        },
        {f"{noun}{end}" for noun in ("feature", "genre", "tag", "director") for end in ("", "s")},
    ],
}
# Names such as "Book-Rating" or "event_time", which count when no usual name is there.
_LOOSE = {
    "rating": re.compile(r"(rating|score|stars)$|^rating(value)?$"),
    "time": re.compile(
        r"^timestamp|(timestamp|datetime)$|^(event|rating|rated|review)(time|date)$"
    ),
}
_REQUIRED = ("user", "item", "feature", "title")
_DOUBTFUL = {"value", "val", "preference", "pref", "strength", "feedback", "vote", "points"}
_TIME_PARTS = ("year", "month", "day", "hour", "minute", "second")
NO_FEATURES = "(no genres listed)"


def simplified(name: str) -> str:
    return re.sub(r"[\W_]+", "", name).casefold()


def is_known_name(name: str) -> bool:
    return any(simplified(name) in tier for tiers in _NAMES.values() for tier in tiers)


def way_to_name(role: str) -> str:
    return f"{role}= (--{role}-column)"


def listed(names: Sequence[str], places: Sequence[int] | None = None) -> str:
    return ", ".join(repr(names[i]) for i in (range(len(names)) if places is None else places))


def named_roles(names: Sequence[str], named: Mapping[str, Column]) -> Roles:
    """The roles that the caller has decided."""
    roles: Roles = {}
    for role, column in named.items():
        if column is False and role not in _REQUIRED:
            roles[role] = []
        elif isinstance(column, str | int):
            roles[role] = [_find(names, column, role)]
        elif column is not None:
            if role != "time":
                raise InputTypeError(f"{role} must be one column, not {column!r}")
            roles[role] = [_find(names, part, role) for part in column]
    taken = [place for places in roles.values() for place in places]
    if len(set(taken)) < len(taken):
        twice = max(taken, key=taken.count)
        raise InputError(f"column {names[twice]!r} is named for two roles")
    return roles


def roles_by_name(names: Sequence[str], named: Mapping[str, Column]) -> Roles:
    """The columns of each role, in a table with a header."""
    roles = named_roles(names, named)
    for role in named:
        if role not in roles:
            roles[role] = _by_usual_name(names, role, unused(names, roles))
    if "user" not in roles:
        _complete_item_roles(names, roles, named["item"] is not None)
    for role in _REQUIRED:
        if roles.get(role) == []:
            raise InputError(
                f"cannot tell which column holds the {role}s among {listed(names)}; name it with "
                f"{way_to_name(role)}"
            )
    doubtful = [i for i in unused(names, roles) if simplified(names[i]) in _DOUBTFUL]
    if doubtful and named.get("rating", False) is None and not roles["rating"] + roles["count"]:
        raise unclear_value(names[doubtful[0]])
    return roles


def roles_by_content(kinds: Sequence[str], named: Mapping[str, Column]) -> Roles:
    """The columns of each role without a header, from the kind of each column's values.

    The kinds are "small" and "large" numbers, "time", "joined" by "|", "text" and "empty".
    """
    names = [str(number + 1) for number in range(len(kinds))]
    roles = named_roles(names, named)
    for role in ("user", "item"):
        if role in named and role not in roles:
            roles[role] = unused(names, roles)[:1]
            if not roles[role]:
                raise InputError(f"no column is left for the {role}s")

    def left(*wanted: str) -> list[int]:
        return [i for i in unused(names, roles) if kinds[i] in wanted]

    if "title" in named:
        roles.setdefault("title", left("text")[:1] or unused(names, roles)[:1])
        return roles
    if "feature" in named:
        if "feature" not in roles:
            found = left("joined") or left("small", "large", "time", "text")
            roles["feature"] = _only(names, found, "feature")
        return roles
    if "time" not in roles:
        roles["time"] = _only(names, left("time"), "time")
    if "rating" not in roles and "count" not in roles:
        roles["rating"] = _only(names, left("small"), "rating")
        if not roles["rating"] and left("large"):
            raise unclear_value(names[left("large")[0]])
    return {role: roles.get(role, []) for role in named}


def unused(names: Sequence[str], roles: Roles) -> list[int]:
    return [i for i in range(len(names)) if not any(i in places for places in roles.values())]


def unclear_value(name: str) -> ValueError:
    return InputError(
        f"column {name!r} could hold ratings, counts or times; name it with "
        f"{way_to_name('rating')}, {way_to_name('count')} or {way_to_name('time')}, or leave it "
        "out with rating=False (--rating-column none)"
    )


def _find(names: Sequence[str], column: str | int, role: str) -> int:
    text = str(column)
    found = [i for i, name in enumerate(names) if name == text]
    found = found or [i for i, name in enumerate(names) if simplified(name) == simplified(text)]
    if not found and text.isdecimal() and 1 <= int(text) <= len(names):
        return int(text) - 1
    if len(found) != 1:
        problem = "several columns are named" if found else "there is no column"
        raise InputError(f"{problem} {column!r} for the {role}s; the columns are {listed(names)}")
    return found[0]


def _only(names: Sequence[str], found: list[int], role: str) -> list[int]:
    if len(found) > 1:
        raise InputError(
            f"columns {listed(names, found)} could each hold the {role}s; name one with "
            f"{way_to_name(role)}"
        )
    return found


def _by_usual_name(names: Sequence[str], role: str, free: list[int]) -> list[int]:
    simple = {i: simplified(names[i]) for i in free}
    for tier in _NAMES[role]:
        found = [i for i in free if simple[i] in tier]
        if sorted(simple[i] for i in found) == ["date", "time"]:
            return sorted(found, key=simple.__getitem__)
        if found:
            return _only(names, found, role)
    if role == "time":
        places = {name.removeprefix("date"): i for i, name in simple.items()}
        count = next((n for n, part in enumerate(_TIME_PARTS) if part not in places), 6)
        if count >= 3:
            return [places[part] for part in _TIME_PARTS[:count]]
    loose = _LOOSE.get(role)
    return _only(names, [i for i in free if loose and loose.search(simple[i])], role)


def _complete_item_roles(names: Sequence[str], roles: Roles, item_named: bool) -> None:
    """In a table about items, "id" is the item's, and a lone other column is what it is about."""
    ids = [i for i in unused(names, roles) if simplified(names[i]) == "id"]
    if ids and not item_named and all(simplified(names[i]) == "title" for i in roles["item"]):
        roles["item"] = ids[:1]
    others = [i for i in unused(names, roles) if names[i]]
    others = [i for i in others if "feature" in roles or not is_known_name(names[i])]
    about = "feature" if "feature" in roles else "title"
    if roles["item"] and not roles[about] and len(others) == 1:
        roles[about] = others
