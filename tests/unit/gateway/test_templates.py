import re
from pathlib import Path

from slotwise.gateway.console import pages

# Jinja drops the line break after a tag and the indent before one, unless the tag has a plus.
_JOINED = re.compile(r"\.\{% endif %\}\n *\{% if [^%]*%\}")


def test_no_optional_sentence_runs_into_the_one_before():
    paths = sorted(Path(pages.__file__).with_name("templates").glob("*.html"))
    assert paths
    assert [path.name for path in paths if _JOINED.search(path.read_text("utf-8"))] == []
