"""A file of scores that a spreadsheet has saved again."""

import pytest

from rl_core.contracts.errors import InputError
from rl_core.runs.reporting.scores import SCORES_FILE, read_scores

TEXT = "episode,stream,split,seed,scene,steps,coverage\n0,test,shirt,0,00ab34ef12cd5678,7,0.5\n"


def read(folder, text):
    (folder / SCORES_FILE).write_bytes(text.encode())
    return read_scores(folder)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n", "\r"),
        "sep=;\n" + TEXT.replace(",", ";") + ";;;;;;\n",
        TEXT.replace(",", "\t"),
        TEXT.replace(",", " , ") + "  \n",
        TEXT.replace(",7,", ",7.0,"),
    ],
)
def test_it_gives_the_same_scores(tmp_path, text):
    (score,) = read(tmp_path, text)
    assert (score.key.split, score.steps, score.metrics) == ("shirt", 7, {"coverage": 0.5})
    assert [score] == read(tmp_path, TEXT)


FAULTS = {
    "row 1: coverage is '#DIV/0!', which is a spreadsheet's error": TEXT.replace("0.5", "#DIV/0!"),
    "coverage is '0,5', with a comma": TEXT.replace(",", ";").replace(".", ","),
    "made a number of the scene": TEXT.replace("00ab34ef12cd5678", "1.23457E+15"),
    "steps is '7.5'": TEXT.replace(",7,", ",7.5,"),
    "row 2 is no episode": TEXT + "Mean,,,,,7,0.5\n",
    "first line is 'My scores": "My scores,,,,,,\n" + TEXT,
    "line 1 is a Markdown code fence": f"```csv\n{TEXT}```\n",
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_fault_is_named(tmp_path, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, FAULTS[cause])
