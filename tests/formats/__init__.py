"""What the tests of files share."""

import json
from pathlib import Path

FIXTURES = Path(__file__).parent / "fixtures"
RECORDED = json.loads((FIXTURES / "recorded.json").read_text())
