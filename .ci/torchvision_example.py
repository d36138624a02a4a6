"""Run the guide's torchvision example as printed, on a smaller study than the demonstration."""

import re
from pathlib import Path

HERE = Path(__file__).parent
page = (HERE.parent / "book/guide/own-method.md").read_text(encoding="utf-8")
opening, *examples = re.findall("```python\n(.*?)```", page, re.DOTALL)
[example] = [each for each in examples if "torchvision" in each]

cell = {"__name__": "__main__"}
exec(opening.replace('"demo"', repr(str(HERE / "tiny.yaml"))) + example, cell)
study = cell["study"]
assert study.model("torchvision")(study.data.images[:2]).shape == (2, 10)
