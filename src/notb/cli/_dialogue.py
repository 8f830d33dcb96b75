"""The questions of `notb resolve` in the terminal, and their answers from it or from a file."""

import sys
from pathlib import Path

from rich.console import Console
from rich.text import Text

from notb.cli._text import plain
from notb.cli._witness import indented, pairs, show_run
from notb.errors import NotbError
from notb.files import read_text
from notb.render import wording
from notb.render.timeline import stays_zero, timeline
from notb.resolve.answers import Answer, Question, Resolution, Suggestion, read_answers
from notb.witness.values import listed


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

    def ask(self, question: Question, number: int) -> Answer | None:
        self._show(question, number)
        if self._replies:
            line, reply = self._replies.pop(0)
            self._console.print(plain(f"Answer: {reply}\n"))
            try:
                return question.read(reply)
            except NotbError as error:
                raise NotbError(f"{self._file}:{line}: {error}") from None
        answer = self._prompt(question) if self._asks else None
        self._console.print()
        return answer

    def _prompt(self, question: Question) -> Answer | None:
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

    def _show(self, question: Question, number: int) -> None:
        console, probe = self._console, question.probe
        where = "".join(f", with {name}={value}" for name, value in probe.parameters.items())
        asked = (
            f"after these inputs, what should {probe.output} be" if probe.output else "which ports are right"
        )
        console.print(plain(f"Question {number}: {asked}{where}?\n", "bold"))
        if probe.output:
            line = timeline(probe.steps, probe.regular_clock)
            show_run(
                console, line, [probe.output], lambda step: [Text("?" * (step is probe.steps[-1]), "bold")]
            )
            indented(console, *[plain(stays_zero(line.idle), "dim")] * bool(line.idle))
            console.print()
        texts = [
            plain(choice.label, "bold")
            + plain(f": {listed(choice.families)}")
            + plain(f" ({wording.clusters(choice.clusters)})", "dim")
            for choice in question.choices
        ]
        neither, either = ("neither", "either") if len(texts) == 2 else ("none of these", "any of these")
        texts += [
            plain(neither) + plain(" (or type the value)" * bool(probe.output), "dim"),
            plain(f"{either} is fine"),
        ]
        indented(console, pairs(zip((f"({letter})" for letter in question.letters), texts, strict=True), ""))

    def suggested(self, suggestion: Suggestion | None) -> None:
        if suggestion is None:
            self._console.print("No simple condition describes that case.\n")
            return
        self._console.print(
            plain("To leave that case open, add ") + plain(suggestion.as_flag, "bold"), soft_wrap=True
        )
        proof = "proven" if suggestion.proven else "not proven"
        self._console.print(f"It is {proof} to settle that output for each choice's first cluster.")
        self._console.print("Later questions keep to it.\n")

    def conclude(self, resolution: Resolution, files: list[Path]) -> None:
        word, why = wording.conclusion(resolution)
        self._console.print(
            plain(word.upper(), "bold cyan" if resolution.chosen else "bold yellow") + plain(f"  {why}")
        )
        rows = [(wording.FILES[path.name], str(path)) for path in files]
        rows += [("condition", suggestion.as_flag) for suggestion in resolution.suggestions]
        if self._replies:
            rows.append(("not needed", f"the answers from line {self._replies[0][0]} of {self._file}"))
        indented(self._console, *[pairs(rows)] * bool(rows))
