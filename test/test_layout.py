import ast
from pathlib import Path

import pcc_ros

LAYERS = [  # from the bottom
    *("errors", "stopwatch", "kernel_cache", "config", "arrays", "geometry", "sampling", "result", "options"),
    *("pictures", "scene", "io", "gan", "navigation", "selection", "shapes", "completer", "warmup", "stream"),
    *("recordings", "sim", "training", "evaluation", "nodes", "demo", "cli"),
]


def test_imports_go_one_way_and_only_the_nodes_import_rclpy():
    root, upward = Path(pcc_ros.__file__).parent, []
    for path in set(root.rglob("*.py")) - {root / "__init__.py"}:
        own = path.relative_to(root).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                for top, layer, *_ in (f"{prefix}{alias.name}.".split(".") for alias in node.names):
                    layer = {"pcc_ros": layer, "rclpy": "nodes"}.get(top, own)
                    if LAYERS.index(layer) > LAYERS.index(own) or (top == "rclpy" and own != "nodes"):
                        upward.append(f"{path.relative_to(root)} imports {top}.{layer}")
    assert upward == []
