"""Which column plays which role. A role is taken only when nothing else fits."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import Literal

from lcsrec._core.errors import InputError, InputTypeError

Column = str | int | Sequence[str | int] | Literal[False] | None
"""A column's name, or its number from 1. None finds it, and False leaves the role empty.

A time may be several columns: a date and a time of day, or year, month, day and so on. So may
features: a column of 0 and 1 for each.
"""
Roles = dict[str, list[int]]

ROW_ORDER = "row"
HIGHEST_RATING, LEAST_TIMESTAMP = 100, 1e8
NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
DATE = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d\d(\d\d)?|([a-z]{3,9},? )?"
    rf"(\d\d?[- ]{_MONTH},?[- ]\d\d(\d\d)?|{_MONTH} \d\d?(,? \d{{4}}|(?= \d+:))))($|[T, ]+\d+:)",
    re.IGNORECASE,
)
_USERS = "user customer visitor member reviewer listener client account profile"
_ITEMS = "item movie artist product book track song film anime game article business video"
_FEATURES = "feature genre tag director"


def _joined(starts: str, ends: str) -> set[str]:
    return {start + end for start in starts.split() for end in ends.split()}


def _id_tiers(nouns: str, also: str, letter: str) -> list[set[str]]:
    with_id = _joined(f"{nouns} {letter}", "id") | _joined("id", nouns)
    others = _joined(f"{nouns} {letter}", "s name idx index no key ids idlist")
    return [with_id, {*nouns.split(), *also.split()}, others]


# For each role, its usual names from the surest down. A match in one tier ends the search.
_NAMES = {
    "user": [*_id_tiers(_USERS, "", "u"), {"session", "sessionid"}],
    "item": _id_tiers(_ITEMS, "asin isbn sku", "i"),
    "rating": [
        {"rating", "ratings", "score", "stars", "overall", "rate"},
        _joined(f"{_USERS} {_ITEMS} my your star review", "rating") | {"ratingvalue"},
        _joined("user my your review", "score stars"),
    ],
    "count": [{"weight", "count", "counts", "plays", "playcount", "listencount", "clicks"}],
    "time": [
        {"timestamp", "unixtime", "unixreviewtime", "epoch", "ts", "datetime"},
        {"time", "times", "date", "ratedat", "createdat"},
        _joined("event rating rated review", "time date timestamp datetime"),
    ],
    "title": [{"title", "movietitle", "itemtitle"}, {"name", "itemname", "artistname", "label"}],
    "feature": [_joined(_FEATURES, "id ids"), {*_FEATURES.split(), *_joined(_FEATURES, "s")}],
}
_REQUIRED = ("user", "item", "feature", "title")
_RECBOLE_TYPE = re.compile(r":(token|float)(_seq)?\s*$")
_ID_NAME = re.compile(r"(?i:[\W_]id|asin|isbn|sku)$|[a-z]I[Dd]$")
_TIME_NAME = re.compile(r"time|date")
_VALUE_NAME = re.compile(
    r"(rating|score|stars)$|^(value|val|preference|pref|strength|feedback|vote|points)$"
)
_TIME_PARTS = ("year", "month", "day", "hour", "minute", "second")
_ROW_NUMBERS = ["0", "1", "2", "3", "4"]  # pandas writes them before the first column
_LEAST_FLAGS = 3  # columns of 0 and 1, or of a pivot table's ratings


@lru_cache(4096)
def simplified(name: str) -> str:
    return re.sub(r"[\W_]+", "", _RECBOLE_TYPE.sub("", name)).casefold()


@cache
def known_names() -> set[str]:
    return {name for tiers in _NAMES.values() for tier in tiers for name in tier}


def way_to_name(role: str) -> str:
    return f"{role}= (--{role}-column)"


def held(columns: Mapping[str, list[str]]) -> dict[str, Column]:
    """The options that hold each role to the columns that it had."""
    return {
        role: names[0] if len(names) == 1 else names or False for role, names in columns.items()
    }


def kind_of(column: Sequence[str]) -> str:
    """One of "empty", "small", "large", "epoch", "date", "joined" (by "|") and "text"."""
    cells = [cell for cell in column if cell]
    numbers = sorted(abs(float(c.replace(",", "."))) for c in cells if NUMBER.fullmatch(c))
    if not cells:
        return "empty"
    # A few bad values must not hide a column, or they would never be reported.
    if 2 * len(numbers) >= len(cells):
        if numbers[len(numbers) // 2] >= LEAST_TIMESTAMP / 10:  # 20240131 counts too
            return "epoch"
        return "small" if numbers[-1] <= HIGHEST_RATING else "large"
    if 2 * sum(bool(DATE.match(cell)) for cell in cells) >= len(cells):
        return "date"
    return "joined" if 10 * sum("|" in cell for cell in cells) >= len(cells) else "text"


@dataclass
class Casting:
    """Gives the roles in `named` to the columns of one table."""

    names: list[str]
    has_header: bool
    first_cells: Callable[[int], list[str]]  # of a column, as text
    named: Mapping[str, Column]

    def roles(self) -> Roles:
        self._roles = {
            role: self._named(role, column)
            for role, column in self.named.items()
            if column is not None and not (column is False and role in _REQUIRED)
        }
        taken = [place for places in self._roles.values() for place in places]
        if len(set(taken)) < len(taken):
            twice = self.names[max(taken, key=taken.count)]
            raise InputError(f"column {twice!r} is named for two roles")
        if self.has_header:
            self._by_name()
        else:
            self._by_place()
        for role in _REQUIRED:
            if role in self.named and not self._roles.get(role):
                raise self._not_found(role)
        return {role: self._roles.get(role, []) for role in self.named}

    def _named(self, role: str, column: Column) -> list[int]:
        is_row_order = role == "time" and column == ROW_ORDER
        if column is False or (is_row_order and ROW_ORDER not in self.names):
            return []
        if isinstance(column, str | int):
            return [self._find(column, role)]
        if role not in ("time", "feature") or not isinstance(column, Sequence):
            raise InputTypeError(f"{role} must be a column's name or number, not {column!r}")
        return [self._find(part, role) for part in column]

    def _find(self, column: str | int, role: str) -> int:
        text, numbered = str(column), list(enumerate(self.names))
        found = [i for i, name in numbered if name == text]
        found = found or [i for i, name in numbered if simplified(name) == simplified(text)]
        if not found and text.isdecimal() and 1 <= int(text) <= len(self.names):
            return int(text) - 1
        if len(found) != 1:
            problem = "several columns are named" if found else "there is no column"
            raise InputError(
                f"{problem} {column!r} for the {role}s; the columns are {self._listed()}"
            )
        return found[0]

    def _by_name(self) -> None:
        roles = self._roles
        for role in self._undecided():
            roles[role] = self._by_usual_name(role)
        if self.named.get("time", False) is None and not roles["time"]:
            epochs = [i for i in self._free("epoch") if _TIME_NAME.search(self._simple[i])]
            roles["time"] = self._only(self._free("date") + epochs, "time")
        if not roles["item"]:
            roles["item"] = self._lone_id()
        about = "feature" if "feature" in roles else "title"
        if roles.get(about) == [] and roles["item"]:
            others = [i for i in self._free() if self.names[i]]
            others = [
                i for i in others if about == "feature" or self._simple[i] not in known_names()
            ]
            roles[about] = others if len(others) == 1 else self._flags(about)
        if self.named.get("rating", False) is None and not roles["rating"] + roles["count"]:
            doubtful = [i for i in self._free() if _VALUE_NAME.search(self._simple[i])]
            if doubtful and roles["user"] and roles["item"]:
                raise self._unclear_value(doubtful[0])

    def _by_usual_name(self, role: str) -> list[int]:
        free = self._free()
        for tier in _NAMES[role]:
            found = [i for i in free if self._simple[i] in tier]
            if sorted(self._simple[i] for i in found) == ["date", "time"]:
                return sorted(found, key=self._simple.__getitem__)
            if found:
                return self._only(found, role)
        places = {self._simple[i].removeprefix("date"): i for i in free}
        count = next((n for n, part in enumerate(_TIME_PARTS) if part not in places), 6)
        is_date = role == "time" and count >= 3
        return [places[part] for part in _TIME_PARTS[:count]] if is_date else []

    def _lone_id(self) -> list[int]:
        """The item, where no usual name shows it. A title counts only if nothing else is left."""
        free = [i for i in self._free() if self.names[i]]
        if "user" not in self.named and (own := [i for i in free if self._simple[i] == "id"]):
            return own[:1]
        ids = [i for i in free if _ID_NAME.search(_RECBOLE_TYPE.sub("", self.names[i]).strip())]
        ids = [i for i in ids if self._simple[i] not in known_names()]
        is_title = [self._simple[i] for i in free] == ["title"]
        return free if is_title else self._only(ids, "item")

    def _by_place(self) -> None:
        roles = self._roles
        for role in ("user", "item"):
            if role in self._undecided():
                roles[role] = self._free()[:1]
        if "title" in self._undecided():
            roles["title"] = (self._free("text") or self._free())[:1]
        if "feature" in self._undecided():
            filled = [i for i in self._free() if i not in self._free("empty")]
            joined = self._only(self._free("joined"), "feature")
            roles["feature"] = joined or self._flags("feature") or self._only(filled, "feature")
        if "user" in self.named:
            self._values_by_place()

    def _values_by_place(self) -> None:
        """After the ids there may be a rating, a time or both. Anything else must be named."""
        roles = self._roles
        values, times = self._free("small", "large"), self._free("epoch", "date")
        has_value = bool(roles.get("rating") or roles.get("count"))
        wants_value = "rating" not in roles and not has_value
        guessed_ids = [i for role in ("user", "item") if not self.named[role] for i in roles[role]]
        others = self._free("text", "joined")
        if wants_value and not others and values == self._free("small") and len(values) == 2:
            self._only(values, "rating")
        fits = (
            not others
            and len(values) + has_value <= 1
            and len(times) + bool(roles.get("time")) <= 1
            and not any(self._kinds[i] == "date" for i in guessed_ids)
            and not any(self.first_cells(i)[:5] == _ROW_NUMBERS for i in guessed_ids[:1])
        )
        if not fits and (
            guessed_ids or (values and wants_value) or (times and "time" not in roles)
        ):
            ways = ", ".join(map(way_to_name, ("user", "item", "rating", "time")))
            raise self._stop(
                "without a header, the columns must be user, item, then a rating or a time or "
                f"both. Give their numbers with {ways}, and False (none) for a rating or a time "
                "that is not there. If a line holds a user and all their items, give its "
                "separator as joined_by= (--items-joined-by)"
            )
        if wants_value and self._free("large"):
            raise self._unclear_value(values[0])
        roles.setdefault("rating", values if wants_value else [])
        roles.setdefault("time", times)

    def _flags(self, role: str) -> list[int]:
        flags = [i for i in self._free("small") if set(self.first_cells(i)) <= {"0", "1"}]
        return flags if role == "feature" and len(flags) >= _LEAST_FLAGS else []

    @cached_property
    def _simple(self) -> list[str]:
        return list(map(simplified, self.names))

    @cached_property
    def _kinds(self) -> list[str]:
        return [kind_of(self.first_cells(i)) for i in range(len(self.names))]

    def _undecided(self) -> list[str]:
        return [role for role in self.named if role not in self._roles]

    def _free(self, *kinds: str) -> list[int]:
        """The columns that have no role yet, of these kinds or of any."""
        taken = {place for places in self._roles.values() for place in places}
        free = [i for i in range(len(self.names)) if i not in taken]
        return [i for i in free if not kinds or self._kinds[i] in kinds]

    def _only(self, found: list[int], role: str) -> list[int]:
        if len(found) > 1:
            raise self._stop(
                f"columns {self._listed(found)} could each hold the {role}s; name one with "
                f"{way_to_name(role)}"
            )
        return found

    def _listed(self, places: Sequence[int] = ()) -> str:
        return ", ".join(repr(self.names[i]) for i in places or range(len(self.names))[:50])

    def _not_found(self, role: str) -> InputError:
        cells = self._free("small", "empty")
        if "user" in self.named and len(cells) >= max(_LEAST_FLAGS, len(self.names) - 1):
            return self._stop(
                "this looks like a pivot table, with a column for each item, which lcsrec does "
                "not read. Give it a row for each user and item, as pandas.melt does; or if it "
                f"has those, name their columns with {way_to_name('user')} and "
                f"{way_to_name('item')}"
            )
        return self._stop(
            f"cannot tell which column holds the {role}s among {self._listed()}; name it with "
            f"{way_to_name(role)}"
        )

    def _unclear_value(self, place: int) -> InputError:
        return self._stop(
            f"column {self.names[place]!r} could hold ratings, counts or times; name it with "
            f"{way_to_name('rating')}, {way_to_name('count')} or {way_to_name('time')}, or leave "
            "it out with rating=False (--rating-column none)"
        )

    def _stop(self, message: str) -> InputError:
        """An error that shows the first rows under the numbers of their columns."""
        from tabulate import tabulate

        shown = {
            str(i + 1): [name] * self.has_header + [repr(c[:24])[1:-1] for c in cells[:3]]
            for i, name in enumerate(self.names[:20])
            for cells in [self.first_cells(i)]
        }
        return InputError(f"{message}\n{tabulate(shown, 'keys', disable_numparse=True)}")
