"""The errors that a user's input causes. Any other exception is a fault of lcsrec's."""


class InputError(ValueError):
    """A value, a file or a combination of options that lcsrec cannot take."""


class InputTypeError(TypeError):
    """An argument of the wrong kind."""


class UnknownId(KeyError):
    def __str__(self) -> str:
        return str(self.args[0])  # KeyError would put the message in quotes


class MissingExtra(ImportError):
    """A package that must be installed first."""


class NotSaved(InputError):
    """A loaded model needs a function or a class of the user's own, which no store holds."""


class StoreError(InputError):
    """A store that is damaged, unfinished, too new, or of another kind than was asked for."""
