"""The examples in the docs give what they show."""

import doctest
import re

import pytest
from conftest import FIXTURES, PROJECT

EXAMPLES = re.findall(r"```pycon\n(.*?)```", (PROJECT / "docs" / "python.md").read_text(), re.DOTALL)


def test_there_are_examples():
    assert EXAMPLES


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.splitlines()[0])
def test_example(example, tmp_path):
    import htlog

    if "pandas" in example:
        pytest.importorskip("pandas")
    (tmp_path / "tests").symlink_to(FIXTURES.parent)
    test = doctest.DocTestParser().get_doctest(example, {"htlog": htlog}, "python.md", None, 0)
    assert doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE).run(test).failed == 0
