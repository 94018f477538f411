import numpy as np
import pytest

from orchestrator.evaluation.statistics.slices import partition


def indices(values):
    return {name: np.flatnonzero(chosen).tolist() for name, chosen in partition(values).items()}


def test_spellings_of_a_value_are_one_slice_under_the_commonest():
    values = ["NEWS", "law", "news", "news", "Café", "Cafe\u0301"]
    assert indices(values) == {"Café": [4, 5], "law": [1], "news": [0, 2, 3]}
    assert indices(["3", "3.0", "3.1", "3.10"]) == {"3": [0, 1], "3.1": [2], "3.10": [3]}


@pytest.mark.parametrize("missing", ["", "NA", "#N/A"])
@pytest.mark.parametrize("point", ".,")
def test_numbers_as_a_spreadsheet_writes_them_are_cut_into_thirds(point, missing):
    values = [f"{number}{point}5" for number in range(15)]
    assert indices([*values, missing]) == {
        "0.5 to 4.5": [*range(5)],
        "5.5 to 9.5": [*range(5, 10)],
        "10.5 to 14.5": [*range(10, 15)],
        "(none)": [15],
    }


def test_a_comma_that_may_part_thousands_is_not_taken_for_a_decimal_one():
    by_slice = indices(["900", *(f"{number},200" for number in range(1, 15))])
    assert by_slice["1,200"] == [1] and "(others)" in by_slice
