"""Threads that build batches of kernels as those come, here or through a worker each."""

from collections.abc import Callable, Generator
from contextlib import suppress
from queue import Empty, LifoQueue, SimpleQueue
from threading import Thread
from typing import Any

from ceras.common.progress import compilation
from ceras.kernels.kernel import Kernel
from ceras.runtime.build_worker import BuildWorker

Batches = Generator[dict[str, Any], None, None]
"""Each gives the programs of some kernels, by name."""


class Builders:
    """The batch that was added last is built first."""

    def __init__(
        self,
        build: Callable[[list[Kernel], BuildWorker | None], dict[str, Any]],
        new_worker: Callable[[], BuildWorker],
    ) -> None:
        self._build, self._new_worker = build, new_worker
        self._waiting = LifoQueue[list[Kernel] | None]()
        self._done = SimpleQueue[dict[str, Any] | Exception]()
        self._workers: list[BuildWorker] = []
        self.added: set[str] = set()

    def add(self, batch: list[Kernel]) -> None:
        self.added.update(kernel.name for kernel in batch)
        self._waiting.put(batch)

    def start_workers(self, count: int) -> None:
        """Until there are so many."""
        with suppress(OSError):
            while len(self._workers) < count:
                self._workers.append(worker := self._new_worker())
                Thread(target=self._work, args=(worker,)).start()

    def _work(self, worker: BuildWorker | None) -> None:
        if worker is not None and worker.build("") is None:
            return
        while batch := self._waiting.get():
            try:
                self._done.put(self._build(batch, worker))
            except Exception as error:
                self._done.put(error)

    def results(self, names: set[str]) -> Batches:
        """This process builds too, on another thread, so that Ctrl-C need not wait for it."""
        Thread(target=self._work, args=(None,)).start()
        missing = set(names)
        while missing:
            compilation.count(len(names) - len(missing), len(names))
            with suppress(Empty):  # On Windows, only a wait that ends lets Ctrl-C in.
                if isinstance(built := self._done.get(timeout=0.1), Exception):
                    raise built
                yield {name: built[name] for name in missing & built.keys()}
                missing -= built.keys()

    def stop(self) -> None:
        for _ in range(len(self._workers) + 1):
            self._waiting.put(None)
        for worker in self._workers:
            worker.kill()
        while self._workers:
            self._workers.pop().close()
