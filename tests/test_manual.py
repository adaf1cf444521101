import re
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"


def test_the_sandbox_example_runs():
    [example] = re.findall(r"```python\n(.*?)```", (DOCS / "testing.md").read_text(), re.DOTALL)
    names = {}
    exec(compile(example, "testing.md", "exec"), names)
    assert names["lease"]["name"] == "train"
