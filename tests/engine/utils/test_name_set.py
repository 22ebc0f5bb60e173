import pytest

from mvface.utils.name_set import NameSet

NAME_SET = NameSet(["a", "b", "c"], ["a"])


@pytest.mark.parametrize(
    ("selection", "expected"),
    [("b", "b"), (" B , default", "ab"), (["all"], "abc"), (["default", "c"], "ac"), ([], "")],
)
def test_selection_expands_to_names(selection, expected):
    assert NAME_SET.parse_selection(selection, "letters") == set(expected)


@pytest.mark.parametrize("selection", ["", "a,,b", "d", [None]])
def test_unknown_name_is_an_error(selection):
    with pytest.raises(ValueError, match="letters must be among a, b, c, default, all, got"):
        NAME_SET.parse_selection(selection, "letters")
