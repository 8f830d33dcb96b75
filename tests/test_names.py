"""Each name means one thing."""

import ast
from collections import defaultdict
from pathlib import Path

import notb


def test_no_two_public_classes_share_a_name():
    package = Path(notb.__file__).parent
    homes = defaultdict(list)
    for path in sorted(package.rglob("*.py")):
        for node in ast.parse(path.read_text(encoding="utf-8")).body:
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                homes[node.name].append(str(path.relative_to(package)))
    assert "Result" in homes
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}
