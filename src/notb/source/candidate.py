"""One model's answer."""

from msgspec import Struct, structs

from notb.files import encodable

MAX_BYTES = 2_000_000
MAX_CANDIDATES = 2_000


class Candidate(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One design, with the family of the model that wrote it. Bad code never raises: it is excluded."""

    id: str
    family: str
    code: str = ""
    files: dict[str, str] = {}
    """In place of `code`, for an answer made of several files: their texts by name."""
    problem: str | None = None
    """Why there is no usable code, such as a reply that was cut off. It is excluded as `invalid`."""

    def __post_init__(self) -> None:
        """Leaves only text that can be stored, whatever a failed generation put in its place."""
        code = "" if self.code is None else self.code
        files, problem = self.files or {}, self.problem
        if fault := _not_text(code, files):
            code, files, problem = "", {}, problem or fault
        cleaned = {
            "id": encodable(str(self.id)),
            "family": encodable(str(self.family)),
            "code": encodable(code),
            "files": {encodable(name): encodable(text) for name, text in files.items()},
            "problem": encodable(str(problem)) if problem else None,
        }
        for name, value in cleaned.items():
            structs.force_setattr(self, name, value)


def _not_text(code: object, files: object) -> str | None:
    if not isinstance(code, str):
        return f"its code must be text, not {type(code).__name__}"
    if not isinstance(files, dict) or not all(isinstance(each, str) for each in [*files, *files.values()]):
        return "its files must be texts by name"
    return None
