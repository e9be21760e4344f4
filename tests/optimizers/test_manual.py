import re
from pathlib import Path

from theorycheck.optimizers.scipy_method import STATUS_CODES

MANUAL = (Path(__file__).parents[2] / "docs" / "optimizer.md").read_text(encoding="utf-8")


def test_every_status_is_listed_with_its_code():
    listed = re.findall(r"^\| `([A-Z_]+)` \|.*\| (\d+) \|$", MANUAL, re.MULTILINE)
    assert listed == [(status.name, str(code)) for status, code in STATUS_CODES.items()]
