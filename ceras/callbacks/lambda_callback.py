"""A callback made of plain functions."""

from collections.abc import Callable
from typing import Any

from ceras.callbacks.callback import Callback
from ceras.common.hooks import Function, adaptable_method

_Hook = Callable[..., Any] | None


class LambdaCallback(Callback):
    """Calls each function as the hook of its name, with the epoch or batch and then the logs.

    Any other hook of `Callback` can be given by name too.
    """

    @adaptable_method
    def __init__(
        self,
        on_epoch_begin: _Hook = None,
        on_epoch_end: _Hook = None,
        on_train_begin: _Hook = None,
        on_train_end: _Hook = None,
        on_train_batch_begin: _Hook = None,
        on_train_batch_end: _Hook = None,
        **kwargs: Function,
    ) -> None:
        if unknown := [x for x in kwargs if x.startswith("on_") and not hasattr(Callback, x)]:
            hooks = ", ".join(name for name in vars(Callback) if name.startswith("on_"))
            raise ValueError(f"A callback has no hook {unknown}. Its hooks are {hooks}.")
        given = dict(
            kwargs,
            on_epoch_begin=on_epoch_begin,
            on_epoch_end=on_epoch_end,
            on_train_begin=on_train_begin,
            on_train_end=on_train_end,
            on_train_batch_begin=on_train_batch_begin,
            on_train_batch_end=on_train_batch_end,
        )
        vars(self).update((name, hook) for name, hook in given.items() if hook is not None)
