"""How far a question that was not settled is known to be safe."""

from notb.circuit.questions import Question
from notb.prove.backends.abc import counts_of, run_abc
from notb.prove.deadline import Deadline
from notb.prove.methods import Attempt

_DEEPEST = 1 << 20


def safe_steps(question: Question, seconds: float) -> int:
    """No run of up to so many steps raises a target."""
    deadline, problem = Deadline(seconds), Attempt(question).problem.aiger
    inputs, states, outputs = counts_of(problem)
    if not outputs:
        return _DEEPEST
    safe, wanted, last_took = 0, 4, 0.0
    # Twice the depth takes at least twice as long, and a search that is stopped tells nothing.
    while states and wanted <= _DEEPEST and (left := deadline.left) > 2 * last_took:
        reply = run_abc(problem, inputs, f"orpos; bmc3 -F {wanted}", left)
        last_took = left - deadline.left
        if reply.status == "never":
            return _DEEPEST
        if reply.status == "reached":  # perhaps only through a cut point
            return max(safe, len(reply.steps) - 1)
        if reply.safe_steps <= safe:
            break
        safe, wanted = reply.safe_steps, 2 * wanted
    return safe
