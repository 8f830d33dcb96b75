"""What the code at one place in a program may read, write and jump to."""

from dataclasses import dataclass, field, replace

from benchmarks.audit.programs.datatypes import Type


@dataclass(frozen=True)
class Variable:
    name: str
    type: Type
    unknown: bool = False
    """It may be X."""
    operator: str = "="
    local: bool = False
    constant: bool = False


@dataclass(frozen=True)
class Function:
    """It reads only its arguments, and makes no X."""

    name: str
    arguments: tuple[Type, ...]


@dataclass
class Block:
    """The items of a module or a generate block, in the order in which they are printed."""

    declarations: list[str] = field(default_factory=list)
    subroutines: list[str] = field(default_factory=list)
    logic: list[str] = field(default_factory=list)
    functions: list[Function] = field(default_factory=list)

    def text(self) -> str:
        return "".join([*self.declarations, *self.subroutines, *self.logic])


@dataclass(frozen=True)
class Scope:
    block: Block
    readable: tuple[Variable, ...]
    targets: tuple[Variable, ...] = ()
    unknown: bool = False
    """X is allowed here, and all the targets may be X."""
    steering: tuple[Variable, ...] | None = None
    """If given, all that conditions and the indices of targets may read."""
    clocked: bool = False
    loop: str | None = None
    """The label of the innermost loop."""
    labels: tuple[str, ...] = ()
    """The blocks that `disable` may leave."""
    subroutine: str | None = None
    """`function` or `task`."""
    result: Variable | None = None

    def known(self) -> "Scope":
        return replace(self, unknown=False) if self.unknown else self

    def visible(self) -> list[Variable]:
        return [variable for variable in self.readable if self.unknown or not variable.unknown]

    def signals(self) -> list[Variable]:
        return [variable for variable in self.visible() if not variable.constant]

    def reading(self, *variables: Variable) -> "Scope":
        return replace(self, readable=self.readable + variables)

    def writing(self, *variables: Variable) -> "Scope":
        return replace(self, readable=self.readable + variables, targets=self.targets + variables)
