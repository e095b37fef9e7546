"""How to read a table, apart from which columns to take."""

from dataclasses import dataclass

from lcsrec._core.errors import InputError, InputTypeError


@dataclass(frozen=True)
class Options:
    """`read_interactions` explains each."""

    sep: str | None = None
    encoding: str | None = None
    time_format: str | None = None
    joined_by: str | None = None
    text_ids: bool = False
    skip_missing: bool = False
    negative_ratings: bool = False

    def __post_init__(self) -> None:
        for name in ("sep", "encoding", "time_format", "joined_by"):
            value = getattr(self, name)
            if not isinstance(value, str | None) or value == "":
                raise InputTypeError(f"{name} must be text, not {value!r}")
            if value == "\\t":  # a tab is hard to type in a shell
                object.__setattr__(self, name, "\t")
        if self.sep in ('"', "\n", "\r"):
            raise InputError(f"sep cannot be {self.sep!r}")
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise InputError(f"unknown encoding {self.encoding!r}") from None
