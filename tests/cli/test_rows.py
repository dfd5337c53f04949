"""In delimited text, every row of data counts once, and no other line does."""

import csv
import io

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fastroc.cli._reading.formats import quoting, text
from tests.cli.commands import CLEAN, ROWS, table

UNITS = CLEAN.replace("\n", "\n-,GAPI\n", 1)
QUOTED = table('"label","score"', "{y},{s}")
SPACED = table("# label score", "{y} {s}")
NUMBERED = table(",label,score", "7,{y},{s}")
ALIKE = table("label,score,\tscore in %", "{y},{s},7")


def noted(separator, *notes):
    notes = [*notes, *["ok"] * (len(ROWS) - len(notes))]
    rows = [("label", "score", "note"), *((*row, n) for row, n in zip(ROWS, notes, strict=True))]
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


@pytest.mark.parametrize("part", [CLEAN, QUOTED, SPACED, NUMBERED, ALIKE, "\ufeff" + QUOTED])
def test_repeated_headers_are_passed_over_with_one_note(part, command):
    found = command.report(part * 3)
    assert (found.overall["positives"], found.overall["negatives"]) == (9, 9)
    assert found.overall["auc"] == 7 / 9
    assert found.err.count("\n") == 1
    assert "line 8: the header comes again" in found.err


def test_a_repeated_header_is_no_row_even_where_its_names_could_be_values(command):
    command.write("a.csv", "kind,verdict\nbenign,pass\ndos,alert\n" * 2 + "kind,pass\n")
    found = command(
        "report", "a.csv", "--label", "kind!=benign", "--flag", "verdict=alert", "--json"
    )
    assert (found.overall["positives"], found.overall["negatives"]) == (3, 2)


def test_what_only_resembles_the_header_is_data(command):
    inside = command.report(noted(",", '"a\nlabel,score,note\nb"'), "--by", "note")
    assert inside.groups == ["a\nlabel,score,note\nb", "ok"]
    numbers = command.report("0,1\n0,1\n1,0\n1,2\n", label="0", score="1")
    assert (numbers.overall["auc"], numbers.overall["negatives"]) == (0.5, 1)


def test_lines_keep_their_numbers_after_a_repeated_header(command):
    assert "line 17, column 'score'" in command.report(UNITS * 2 + "1,x\n").refusal


def test_units_and_titles_are_passed_over_with_one_note_for_all_files(command):
    for name in "ab":
        command.write(f"logs/{name}.csv", "A title\n" + UNITS * 2)
    found = command.report_on("logs")
    assert (found.overall["auc"], found.overall["positives"]) == (7 / 9, 12)
    notes = ["line 1: it is passed over", "line 3: it is passed over as a row of units", "line 10:"]
    assert all(note in line for note, line in zip(notes, found.err.splitlines(), strict=True))


@pytest.mark.parametrize("first", ["NA,NA", "benign,", "benign,?", "rare,NaN"])
def test_a_first_row_with_missing_values_is_not_units(first, command):
    content = f"label,score\n{first}\nbenign,1\ndos,2\n"
    found = command.report(content, "--missing", "omit", "--null", "?", label="label=dos")
    assert sum(found.overall["omitted"].values()) == 1
    assert "units" not in found.err


def test_a_first_row_whose_words_come_again_is_not_units(command):
    command.write("a.csv", "id,kind,verdict\nx,dos,alert\n2,dos,pass\n3,benign,pass\n")
    found = command("report", "a.csv", "--label", "kind=dos", "--flag", "verdict=alert", "--json")
    assert found.overall["positives"] == 2


def test_a_last_row_called_total_that_reads_as_data_brings_a_warning(command):
    content = "well,cali,score\na,8,1\nb,12,2\nTotal,20,3\n"
    assert "line 4: it is counted" in command.report(content, label="cali>10").err
    assert "totals" not in command.report(content.replace("b,", "Total,"), label="cali>10").err


def test_quotes_around_whole_rows_of_tsv_are_ambiguous(command):
    content = noted("\t", "ok", '"never again', "late", 'a 15"')
    assert "line 3: a quote opens here and closes on line 5" in command.report(content).refusal
    as_text = command.report(content, "--quoting", "none", "--by", "note")
    assert (as_text.overall["auc"], as_text.groups[0]) == (7 / 9, '"never again')
    assert command.report(content, "--quoting", "double").overall["positives"] == 2


@pytest.mark.parametrize(
    ("separator", "written", "meant", "options"),
    [
        ("\t", '"cut off', '"cut off', ()),
        ("\t", '"two\nlines"', "two\nlines", ()),
        ("\t", '"5" hole', "5 hole", ()),
        (",", r'"said \"stop\", then left"', 'said "stop", then left', ()),
        (",", r'"said \"stop\""', 'said "stop"', ()),
        (",", r'"a\", b"', 'a", b', ()),
        (",", r'"15\""', '15"', ()),
        (",", r'"{\"a\": \"C:\\x\"}"', r'{"a": "C:\x"}', ()),
        (",", '"C:\\logs\\"', "C:\\logs\\", ()),
        (",", r'"a\\b"', r"a\\b", ()),
        (",", r'"a\\b"', r"a\b", ("--quoting", "backslash")),
        (",", '"a', '"a', ("--quoting", "none")),
    ],
)
def test_a_quote_means_what_lets_its_row_parse(separator, written, meant, options, command):
    found = command.report(noted(separator, written, "ok", written), "--by", "note", *options)
    assert (found.overall["auc"], found.overall["positives"]) == (7 / 9, 3)
    assert found.groups == sorted([meant, "ok"])


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.text('a", \\\n;', max_size=6).map("<{}>".format), min_size=6, max_size=6),
    st.sampled_from(",; "),
    st.sampled_from(["double", "backslash"]),
    st.integers(60, 90),
)
def test_any_text_that_pythons_csv_module_writes_comes_back(
    command, monkeypatch, notes, separator, dialect, chunk_size
):
    monkeypatch.setattr(text, "MAX_LINE", chunk_size)
    monkeypatch.setattr(quoting, "MAX_LINE", chunk_size)
    file = io.StringIO()
    escapes = {"doublequote": False, "escapechar": "\\"} if dialect == "backslash" else {}
    writer = csv.writer(file, delimiter=separator, quoting=csv.QUOTE_NONNUMERIC, **escapes)
    writer.writerow(["label", "note", "score"])
    writer.writerows((y, note, s) for (y, s), note in zip(ROWS, notes, strict=True))
    options = ("--quoting", dialect) if escapes else ()
    found = command.report(file.getvalue(), "--by", "note", *options)
    assert (found.overall["auc"], found.overall["positives"]) == (7 / 9, 3)
    assert {"".join(key.split()).replace(separator, "") for key in found.groups} == {
        "".join(note.split()).replace(separator, "") for note in notes
    }
