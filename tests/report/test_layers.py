import ast
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[2] / "scripts" / "stealbench_report"
LAYERS = ["errors", "spelling", "load", "analysis", "plots", "chapters", "render", "__main__"]


def imported_layers(path):
    depth = len(path.relative_to(PACKAGE).parts)
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level == depth:
            yield from [node.module.split(".")[0]] if node.module else [n.name for n in node.names]
        elif isinstance(node, (ast.Import, ast.ImportFrom)):
            assert PACKAGE.name not in ast.dump(node), f"{path} must import relatively"


def test_imports_run_one_way():
    edges = {(path.relative_to(PACKAGE).parts[0].removesuffix(".py"), layer)
             for path in PACKAGE.rglob("*.py") for layer in imported_layers(path)}
    assert ("render", "analysis") in edges
    assert [edge for edge in edges if LAYERS.index(edge[0]) < LAYERS.index(edge[1])] == []
