"""The questions of `notb resolve` in the terminal, and their answers from it or from a file."""

import sys
from pathlib import Path

from rich.console import Console

from notb.errors import NotbError
from notb.files import read_text
from notb.render import wording
from notb.render.terminal.layout import plain
from notb.render.terminal.questions import show_conclusion, show_question, show_suggestion
from notb.resolve.answers import DesignerAnswer, DesignerQuestion, Resolution, Suggestion, read_answers


class Dialogue:
    def __init__(self, file: Path | None, quiet: bool) -> None:
        self._console = Console(highlight=False, quiet=quiet)
        self._file, self._asks = file, file is None and not quiet
        text = read_text(file) if file else ""
        if "\0" in text:
            raise NotbError(f"{file}: holds NUL bytes, as UTF-16 does. Save the file as UTF-8.")
        is_saved = text.lstrip().startswith("{")
        self.earlier = read_answers(file) if file and is_saved else []
        lines = [] if is_saved else [line.partition("#")[0].strip() for line in text.splitlines()]
        self._replies = [(number, line) for number, line in enumerate(lines, 1) if line]

    def ask(self, question: DesignerQuestion, number: int) -> DesignerAnswer | None:
        show_question(self._console, question, number)
        if self._replies:
            line, reply = self._replies.pop(0)
            self._console.print(plain(f"Answer: {reply}"), end="\n\n")
            try:
                return question.read(reply)
            except NotbError as error:
                raise NotbError(f"{self._file}:{line}: {error}") from None
        answer = self._prompt(question) if self._asks else None
        self._console.print()
        return answer

    def _prompt(self, question: DesignerQuestion) -> DesignerAnswer | None:
        while True:
            self._console.print("Answer: ", end="")
            reply = sys.stdin.readline()
            if not reply or not sys.stdin.isatty():
                self._console.print(plain(reply.strip()))
            if not reply:
                return None
            try:
                return question.read(reply)
            except NotbError as error:
                if not sys.stdin.isatty():  # the lines that follow would answer the wrong questions
                    raise
                self._console.print(plain(wording.sentence(str(error)), "red"))

    def suggested(self, suggestion: Suggestion | None) -> None:
        show_suggestion(self._console, suggestion)

    def conclude(self, resolution: Resolution, files: list[Path]) -> None:
        unused = f"the answers from line {self._replies[0][0]} of {self._file}" if self._replies else ""
        show_conclusion(self._console, resolution, files, unused)
