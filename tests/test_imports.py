"""import-linter checks the `import` statements. This checks that no import hides from it."""

import ast
import re
from pathlib import Path

import ceras

ROOT = Path(ceras.__file__).parent


def calls_to(*names):
    for path in sorted(ROOT.rglob("*.py")):
        if any(name in (source := path.read_text("utf-8")) for name in names):
            for node in ast.walk(ast.parse(source)):
                if isinstance(node, ast.Call) and ast.unparse(node.func).split(".")[-1] in names:
                    yield path.relative_to(ROOT), node


def test_only_compat_and_the_loader_of_extras_import_by_name():
    found = {path for path, _ in calls_to("import_module", "__import__")}
    assert {path for path in found if path.parts[0] != "compat"} == {Path("common/extras.py")}


def test_an_extra_is_never_a_part_of_ceras():
    modules = [ast.unparse(call.args[0]) for _, call in calls_to("import_extra")]
    assert modules
    assert not [name for name in modules if not re.match(r"f?'(?!ceras)\w", name)]
