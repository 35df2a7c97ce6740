"""YAML as plain data: Python tags are never run, and the size of the expansion is limited."""

from pathlib import Path
from typing import Any

import yaml

from cosmoconcord.core.errors import InputError
from cosmoconcord.io import limits
from cosmoconcord.io.text import read_text

_Parser: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


def read_yaml(path: Path) -> Any:
    """Mappings, lists and strings. Every scalar stays text, so `1e-9` and `no` survive."""
    text = read_text(path, limits.MOST_YAML_BYTES).replace("\N{NO-BREAK SPACE}", " ")
    try:
        _check_expansion(text, path)
        node = yaml.compose(text, _Parser)
    except yaml.YAMLError as error:
        cause = " ".join(str(error).replace('in "<unicode string>", ', "at ").split())
        raise InputError(
            f"{path} is not valid YAML ({cause}). Correct it, and indent with spaces."
        ) from None
    return None if node is None else _plain(node, path, 0)


def mapping(value: Any) -> dict[str, Any]:
    """A block that may be missing or null."""
    return value if isinstance(value, dict) else {}


def _check_expansion(text: str, path: Path) -> None:
    total, sizes, open_blocks = 0, dict[str | None, int](), []
    for event in yaml.parse(text, _Parser):
        if isinstance(event, yaml.CollectionStartEvent):
            open_blocks.append((event.anchor, total))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = open_blocks.pop()
            sizes[anchor] = total - start + 1
        total += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        _check_depth(len(open_blocks), path)
        if total > limits.MOST_YAML_NODES:
            raise InputError(
                f"{path} has more than {limits.MOST_YAML_NODES:,} values once its aliases are "
                "written out, which is the limit. Simplify it."
            )


def _check_depth(depth: int, path: Path) -> None:
    if depth > limits.MOST_YAML_DEPTH:
        raise InputError(
            f"{path} is nested deeper than the limit of {limits.MOST_YAML_DEPTH}. Simplify it."
        )


def _plain(node: yaml.Node, path: Path, depth: int) -> Any:
    _check_depth(depth, path)  # an alias may hold itself
    if isinstance(node, yaml.SequenceNode):
        return [_plain(item, path, depth + 1) for item in node.value]
    if not isinstance(node, yaml.MappingNode):
        return node.value or (node.tag if "python" in node.tag else "")
    block: dict[str, Any] = {}
    for key_node, value in node.value:
        key = str(_plain(key_node, path, depth + 1))
        if key in block:
            raise InputError(
                f"{path}, line {key_node.start_mark.line + 1}: {key} is given twice. Keep one."
            )
        block[key] = _plain(value, path, depth + 1)
    return mapping(block.pop("<<", None)) | block
