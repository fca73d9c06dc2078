"""Prints the longest files in a folder that are valid JSON, and not empty. Fails if there is none."""
import json
import sys
from pathlib import Path


def as_json(data: bytes) -> str:
    """The text, or nothing if it is not JSON with some content, or is not safe to show."""
    try:
        text = data.decode("ascii")
        return text if text.isprintable() and json.loads(text) else ""
    except ValueError:
        return ""


def main() -> int:
    texts = {as_json(path.read_bytes()) for path in Path(sys.argv[1]).glob("id*")} - {""}
    for text in sorted(texts, key=lambda text: (-len(text), text))[:5]:
        print(f"  {text}")
    return 0 if texts else 1


if __name__ == "__main__":
    sys.exit(main())
