import pytest
from hypothesis import given
from hypothesis import strategies as st

from tidewheel.api.documents import documents, dump_yaml


def values(text):
    return [document.error or document.value for document in documents(text)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "a: [22:45, 2027-01-01, yes, 'yes', n, 010, 1e3]",
            [{"a": ["22:45", "2027-01-01", True, "yes", False, 8, 1000]}],
        ),
        ("a:\nb: [~]\nc: {d: null}", [{"b": [None], "c": {}}]),
        ("# only a comment\n---\n---\na: 1\n--- # more\nb: |\n  ---\n...\n", [{"a": 1}, {"b": "---\n"}]),
        ("a: 1\r\n---\r\nb: |\r\n  x\r\n", [{"a": 1}, {"b": "x\n"}]),
        ('{"a": "\\ud83d\\ude00", "b": null}\n{\t"c": 1}', [{"a": "😀"}, {"c": 1}]),
        ("{a: 1}", [{"a": 1}]),
        ("a: &a {x: 1, z: 1}\nb: {<<: *a, z: 2}", [{"a": {"x": 1, "z": 1}, "b": {"x": 1, "z": 2}}]),
        ("", []),
    ],
)
def test_values(text, expected):
    assert values(text) == expected


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


@pytest.mark.parametrize(
    ("text", "line", "error"),
    [
        ("a: 1\nb: 2\na:\n", 3, "the key 'a' appears twice"),
        ('{"a": 1,\n "a": 2}\n', 2, "the key 'a' appears twice"),
        ("a:\n\tb: 1\n", 2, "not valid YAML"),
        ("a: 1\nb: {{ planDate }}\n", 2, "put a value that starts with {{ in quotes"),
        ("a: \x07\n", 1, "not valid YAML"),
        ("a: .inf\n", 1, "put it in quotes"),
        ("a: &a [*a]\n", 1, "no complete &a"),
        pytest.param(BOMB, 19, "beyond 3 MiB", id="alias bomb"),
        pytest.param("[" * 100_000 + "\n", 1, "nest", id="deep YAML"),
        pytest.param('{"a":' * 100_000 + "\n", 1, "nested more than", id="deep JSON"),
    ],
)
def test_a_bad_document_is_located_and_hides_no_other(text, line, error):
    before, bad, after = documents(f"first: 1\n---\n{text}---\nlast: 1")
    assert (before.value, after.value) == ({"first": 1}, {"last": 1})
    assert error in bad.error
    assert bad.line == line + 2


texts = st.text() | st.text("0189_.exXobyYnN+-:~<# \n", max_size=5)
data = st.recursive(
    texts | st.booleans() | st.integers(-(2**63), 2**63), lambda each: st.lists(each) | st.dictionaries(texts, each)
)


@given(st.lists(st.dictionaries(texts, data, max_size=3), max_size=2))
def test_what_is_dumped_reads_back(originals):
    assert values(dump_yaml(originals)) == originals


def test_a_markdown_fence_is_named():
    assert "remove the ``` lines" in next(documents("```yaml\nkind: Job\n```\n")).error
