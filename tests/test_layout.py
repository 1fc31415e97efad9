import ast
import re

from tests.support import ROOT

# Each may import only those before it.
LAYERS = """errors text sections frozen mail stores tokens score meaning kinds corpus model
ledger decision history classifying teaching api evaluation server sorting setup cli
__main__""".split()
_MAIL = {"frozen", "mail", "stores", "tokens"}
KNOWS_NOTHING_OF = {"score": _MAIL, "kinds": _MAIL, "tokens": {"stores"}}


def imported_layers(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                package, *rest = f"{getattr(node, 'module', '')}.{alias.name}".strip(".").split(".")
                if package == "spamnb" and rest and rest[0] != "__version__":
                    yield rest[0]


def test_the_manual_lists_the_layers_in_this_order():
    table = (ROOT / "docs/development.md").read_text().partition("| In `spamnb/` |")[2]
    first_cells = [row.split("|")[1] for row in table.partition("\n\n")[0].splitlines()[2:]]
    assert re.findall(r"`(\w+)", " ".join(first_cells)) == LAYERS[:-1]


def test_only_the_ledger_and_the_state_of_sort_speak_sql():
    for path in (ROOT / "spamnb").rglob("*.py"):
        if "sqlite3" in path.read_text("utf-8"):
            assert path.parent.name in ("ledger", "state"), path


def test_imports_point_one_way():
    for path in (ROOT / "spamnb").rglob("*.py"):
        layer = path.relative_to(ROOT / "spamnb").parts[0].removesuffix(".py")
        if layer != "__init__":
            allowed = set(LAYERS[: LAYERS.index(layer) + 1]) - KNOWS_NOTHING_OF.get(layer, set())
            assert set(imported_layers(path)) <= allowed, path
