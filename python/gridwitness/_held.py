"""A run that waits on the caller's own thread, which takes part in it."""

import os
from collections.abc import Sequence
from contextlib import ExitStack, closing
from typing import NoReturn

from ._arguments import File, flags
from ._command import Cast, Command, declare
from ._wire import Connection, Ended, Frame
from .commands import output_folder, read_run
from .errors import RunError
from .participant import greet
from .results import Run

# The caller may be at a prompt. If it dies, the connection closes and the run ends anyway.
PATIENCE = "24h"


class HeldRun:
    """Starts the program with `words`, and joins it as the participant `name`."""

    def __init__(
        self,
        scenario: File,
        words: Sequence[str],
        name: str,
        role: str,
        options: Frame,
        *,
        out: File | None = None,
        others: Cast | None = None,
    ) -> None:
        others = others or {}
        declared = declare(others, **{name: {"role": role, "timeout": PATIENCE}})
        self.is_open = True
        self._resources = ExitStack()
        try:
            self._folder = self._resources.enter_context(output_folder(out))
            words = [*declared, *words, *flags(out=self._folder), "--", os.fspath(scenario)]
            self.command = self._resources.enter_context(Command("run", words))
            self.command.serve_aside(others)
            if (port := self.command.port()) is None:
                raise Ended
            self.connection = self._resources.enter_context(closing(Connection(port)))
            self.setup = greet(self.connection, name, role, options)
        except Ended as ended:
            self.fail(ended)
        except BaseException:
            self.close()
            raise

    def finish(self) -> Run:
        """Waits for the end, and gives the results."""
        with closing(self):
            return read_run(self.command.result(), self._folder)

    def fail(self, ended: Ended) -> NoReturn:
        """Raises what the program, or another participant, gives as the cause."""
        self.finish()
        raise RunError(str(ended))

    def close(self) -> None:
        """Abandons the run, unless it has finished."""
        self.is_open = False
        self._resources.close()
