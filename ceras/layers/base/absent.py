"""Methods of Keras's layers and models that ceras lacks, so that using one says so."""

from typing import NoReturn


class Absent:
    def __init__(self, advice: str = "") -> None:
        self._advice = advice

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, owner: type) -> NoReturn:
        raise AttributeError(
            f"Keras has `{owner.__name__}.{self._name}`, but ceras does not. {self._advice}".strip()
        )
