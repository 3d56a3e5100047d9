"""Output that several commands share."""

import json
from typing import Any


def print_json(result: dict[str, Any]) -> None:
    # JSON has no infinity, which is the margin of w = 0. It is written as null.
    print(json.dumps(json.loads(json.dumps(result), parse_constant=lambda _: None), indent=2))
