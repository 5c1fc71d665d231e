"""The Python samples in the docs, by the heading that each stands under."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def load_samples():
    found = {}
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]:
        for section in re.split(r"(?m)^#{2,3} ", path.read_text("utf-8")):
            if blocks := re.findall(r"(?s)```python\n(.*?)```", section):
                found[f"{path.stem}: {section.splitlines()[0]}"] = "\n".join(blocks)
    return found


STORES = [f"models-and-stores: {name}" for name in ("Local files", "S3", "AgentCore Memory")]
