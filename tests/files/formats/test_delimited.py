import bz2
import csv
import gzip
import io
import lzma
import sys
import unicodedata

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from alsoliked.files.formats import text
from tests.files.listing import read, refusal, rows

CLEAN = "user,item,rating\nZoë,Café noir,4.5\nbo,Doom,3\n007,NA,1.5\n"
BODY = CLEAN.partition("\n")[2]
EXPECTED = [
    ("Zoë", "Café noir", "rating", 4.5),
    ("bo", "Doom", "rating", 3),
    ("007", "NA", "rating", 1.5),
]
SAVED_AS = {
    "clean": CLEAN,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16 with no mark": CLEAN.encode("utf-16-le"),
    "windows-1252": CLEAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "decomposed": unicodedata.normalize("NFD", CLEAN),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,\n  \n"),
    "title rows": "Ratings, all stores\nExported,2024-01-05\n\n" + CLEAN,
    "title and no header": "My ratings\n\n" + BODY,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "decimal commas and no header": BODY.replace(",", ";").replace(".", ","),
    "totals": CLEAN + "Total,,9\n",
    "totals of ids": CLEAN + "Grand Total,3,9\n\n",
    "quotes": '"' + CLEAN.replace(",", '","').replace("\n", '"\n"')[:-1],
    "padded quotes": '"' + CLEAN.replace(",", '" , "').replace("\n", '"\n"')[:-1],
    "single quotes": "'" + CLEAN.replace(",", "','").replace("\n", "'\n'")[:-1],
    "spaces round values": CLEAN.replace(",", " , "),
    "pipes": BODY.replace(",", " | "),
    "double colons": BODY.replace(",", "::"),
    "spaces": CLEAN.replace("Café noir", '"Café noir"').replace(",", "   "),
    "spare separators": CLEAN.replace("\n", ",\n"),
    "spare separators below the header": "user,item,rating\n" + BODY.replace("\n", ",,\n"),
    "two files joined": CLEAN.replace("bo,", "\ufeffuser,item,rating\nbo,"),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_file_reads_the_same_however_it_was_saved(saved, form):
    assert rows(saved(SAVED_AS[form])) == EXPECTED


@pytest.mark.parametrize("form", ["clean", "gzip", "utf-16"])
def test_standard_input(monkeypatch, form):
    content = SAVED_AS[form]
    content = content.encode() if isinstance(content, str) else content
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert rows("-") == EXPECTED


def test_a_guessed_code_page_is_named_and_can_be_overruled(saved, caplog):
    path = saved("\n".join(["user,item", "Иван,Мир", "Пётр,Война"]).encode("cp1251"))
    read(path)
    assert "Windows-1252" in caplog.text
    assert rows(path, "user", encoding="cp1251") == ["Иван", "Пётр"]
    assert "Unknown encoding" in refusal(path, encoding="klingon")
    assert "is not utf-8 text" in refusal(path, encoding="utf-8")


def test_an_accent_far_down_the_file_sets_the_encoding(saved, small_chunks):
    content = "user,item\n" + "ada,Doom\r\n" * 200 + "Zoë,Café\n"
    assert rows(saved(content.encode("cp1252")), "user item")[-2:] == [
        ("ada", "Doom"),
        ("Zoë", "Café"),
    ]


@pytest.mark.parametrize("mark", ["|", "::", ";", " "])
def test_other_separators_inside_ids_do_not_split_them(saved, mark):
    ids = [mark.join(["shop", "en", "sku", str(number)]) for number in range(30)]
    assert rows(saved("user,item\n" + "".join(f"a,{id}\n" for id in ids)), "item") == ids


def test_commas_inside_values_are_not_taken_for_the_separator(saved):
    assert rows(saved("a\tHi, big, world\nb\tOne, two, three\n"), "user") == ["a", "b"]
    assert rows(saved("1 2 3,5\n1 3 4,5\n"), "value") == [3.5, 4.5]


def test_bare_quotes_are_text(saved):
    titles = ['12" disk', '"Weird Al" Yankovic', 'The "Best"', '7" single']
    assert rows(saved("user,item\n" + "".join(f"a,{each}\n" for each in titles)), "item") == titles


def test_backslash_escapes(saved):
    content = 'user,item\n"a","say \\"hi\\", ok"\n"b","12\\" disk"\n"c","Doom"\n'
    assert rows(saved(content), "item") == ['say "hi", ok', '12" disk', "Doom"]


def test_two_stray_quotes_do_not_swallow_the_rows_between(saved):
    content = 'user,item,rating\na,"Heroes,5\nb,Doom,4\nc,Disk 7",3\n'
    assert "line 2: a quote is opened and never closed" in refusal(saved(content))
    assert rows(saved(content), "user", skip_bad_rows=True) == ["b", "c"]
    assert rows(saved(content.replace(",", "\t")), "item") == ['"Heroes', "Doom", 'Disk 7"']


def test_prose_of_several_lines_is_one_cell(saved):
    assert rows(saved('user,item,review\na,Doom,"Good.\nLoud, fast, fun."\n'), "item") == ["Doom"]


@pytest.mark.parametrize("ending", ["\n", ",\n"])
def test_an_unquoted_separator_stops_the_read(saved, ending):
    content = "user,item,rating\na,Doom,3\nb,Myst,2\nb,Doom,3,5\n".replace("\n", ending)
    assert "events.csv, line 4: " in refusal(saved(content))
    assert rows(saved(content), "value", skip_bad_rows=True) == [3, 2]


def test_lines_are_counted_through_blocks_and_cells_of_several_lines(saved, small_chunks):
    content = "user,item,rating,review\n" + 'a,Doom,4,"Good,\r\n""very""\r\ngood"\n\n' * 50
    assert 'line 202: rating "x" is not a number' in refusal(saved(content + "b,Myst,x,\n"))


CELL = (st.text("ab ,;|\t\"':\\é", max_size=6) | st.text('a"\n', max_size=4)).map("x{}y".format)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=100)
@given(
    st.lists(st.tuples(CELL, CELL), min_size=1, max_size=60),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
)
def test_what_the_csv_module_writes_reads_back(saved, small_chunks, pairs, separator, quoting):
    held = io.StringIO()
    writer = csv.writer(held, delimiter=separator, quoting=quoting)
    writer.writerows([("user", "item", "qty"), *((*pair, 2) for pair in pairs)])
    assert rows(saved(held.getvalue()), "user item") == pairs


def test_baskets_one_a_line(saved):
    path = saved('Item 1,Item 2\nmilk ,"jam, red",,\n\ntea\nmilk,tea\n')
    assert rows(path, "basket item", baskets=True) == [
        ("2", "milk"),
        ("2", "jam, red"),
        ("4", "tea"),
        ("5", "milk"),
        ("5", "tea"),
    ]
    assert rows(saved("1 2 3\n2 3\n"), "user", baskets=True) == ["1", "1", "1", "2", "2"]


def test_the_first_lines_of_two_files_are_two_baskets(saved):
    paths = [saved("milk,tea\n", "a.csv"), saved("jam,tea\n", "b.csv")]
    assert rows(paths, "basket", baskets=True) == ["1:1", "1:1", "2:1", "2:1"]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "There are no rows"),
        ("\n \n", "There are no rows"),
        ("user,item,event,rating,qty,time\n", "There are no rows"),
        ("user,item\na,\n,b\n", "No usable rows"),
        ("milk\ntea\n", "has one column"),
        (bytes(range(256)) * 20, "text"),
        (gzip.compress(CLEAN.encode() * 99)[:-20], "damaged or cut short"),
        (b"PAR1\x15\x00 and no more", "damaged or cut short"),
        (b"PK\x03\x04 and no more", "not a workbook"),
        ("user,item\na," + "x" * 5000, "line 2: item"),
        ("a,b\nc,d\ne,f,g\nh,i,j,k\n", "pass --baskets"),
        ("1,2,3,5\n1,3,4,0\n", "split at the comma"),
        ("a,Doom,five\nb,Up,4\nb,Myst,x\nb,Doom,x\na,Up,x\n", 'line 1: column 3 "five"'),
        ("," * 20_000, "more than 16,384 values"),
    ],
    ids=range(14),
)
def test_what_cannot_be_read_is_refused_with_its_cause(saved, content, words):
    assert words in refusal(saved(content))


def test_an_endless_line_is_refused(saved, monkeypatch, small_chunks):
    monkeypatch.setattr(text, "MAX_LINE_BYTES", 1 << 12)
    assert "has a line longer than" in refusal(saved("user,item\na," + "x" * 9000))


def test_a_path_that_is_no_file(tmp_path):
    assert "There is no file" in refusal(tmp_path / "absent.csv")
    assert "is a folder" in refusal(tmp_path)
    assert "No file matches" in refusal(tmp_path / "*.csv")
