import re
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "store.md"


def test_the_examples_run_as_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    first, *rest = re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)
    exec(first, names)
    with names["shop"] as shop:
        assert [result.id for result in shop.recommend("bo")] == ["Quake"]
        exec("".join(rest), names)
        assert shop.settings.rules.weights == {"wishlist": 0.4}
    assert names["lent"].likes("ada") == ["Doom"]
    names["connection"].close()
