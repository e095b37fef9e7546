"""The errors that a user's input causes. Any other exception is a fault of lcsrec's."""


class InputError(ValueError):
    """A value, a file or a combination of options that lcsrec cannot take.

    Examples
    --------
    >>> import lcsrec
    >>> try:
    ...     lcsrec.UserKNN(k=-1)
    ... except lcsrec.InputError as error:
    ...     print(error)
    k must be at least 0, not -1
    """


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
    """A store that is damaged, unfinished, too new, or of another kind than was asked for.

    Examples
    --------
    >>> import lcsrec
    >>> try:
    ...     lcsrec.UserKNN.load(folder)
    ... except lcsrec.StoreError as error:
    ...     print(str(error).removeprefix(str(folder)).strip())
    is not a store: it holds no manifest.json
    """
