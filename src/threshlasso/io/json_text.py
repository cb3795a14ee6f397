"""JSON that any parser accepts."""

import json
import math
from typing import Any


def json_text(content: Any) -> str:
    """Indented JSON, in which NaN and infinity are null."""
    return json.dumps(_finite(content), indent=2, allow_nan=False) + "\n"


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
