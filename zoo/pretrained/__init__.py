"""Shipped weights: a model folder for each name, with a card that says how it was made and how it scores."""

import json
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).parent


def cards() -> dict[str, dict[str, Any]]:
    return {
        file.parent.name: json.loads(file.read_text("utf-8")) for file in sorted(FOLDER.glob("*/card.json"))
    }
