"""Each way of saving a table gives the clean file's result, or the cause."""

import datetime as dt
import gzip
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from synth_assets.errors import InputError
from synth_assets.tables.formats import delimited


def csv(frame, **options):
    return frame.to_csv(index=False, **options)


def written(frame, **formats):
    return frame.assign(**{name: frame[name].map(form) for name, form in formats.items()})


def with_line(text, place, line):
    lines = text.splitlines()
    return "\n".join([*lines[:place], line, *lines[place:]]) + "\n"


def german(number):
    return f"{number:,}".translate(str.maketrans(",.", ".,"))


WAYS = {
    "tabs": lambda f: csv(f, sep="\t"),
    "pipes": lambda f: csv(f, sep="|"),
    "semicolons and decimal commas": lambda f: csv(f, sep=";", decimal=","),
    "german thousands": lambda f: csv(written(f, rent=german, visits=german), sep=";", decimal=","),
    "thousands": lambda f: csv(written(f, rent="{:,}".format, visits="{:,}".format)),
    "thousands by spaces": lambda f: csv(written(f, visits=lambda n: f"{n:,}".replace(",", "\u00a0"))),
    "currency": lambda f: csv(written(f, rent="${:,.2f}".format)),
    "bom": lambda f: csv(f).encode("utf-8-sig"),
    "utf-16": lambda f: csv(f, sep="\t").encode("utf-16"),
    "windows-1252": lambda f: csv(f).encode("cp1252"),
    "crlf": lambda f: csv(f, lineterminator="\r\n"),
    "cr": lambda f: csv(f, lineterminator="\r"),
    "all quoted": lambda f: csv(f, quoting=1),
    "title": lambda f: "Shops, by street\nExported 2024\n\n" + csv(f),
    "padded title": lambda f: "Shops,,,,,,\n,,,,,,\n" + csv(f),
    "excel's hint": lambda f: "sep=;\n" + csv(f, sep=";"),
    "units": lambda f: with_line(csv(f), 1, ",,EUR,per year,,degrees,degrees"),
    "a rule below the header": lambda f: with_line(csv(f), 1, "----,---,-,-,,-,-"),
    "empty rows": lambda f: with_line(with_line(csv(f), 9, ""), 20, ",,,,,,") + "\n  \n",
    "repeated header": lambda f: with_line(csv(f), 30, ",".join(f.columns)),
    "total": lambda f: csv(f) + "Total,,999999.5,,,,\n",
    "footnote": lambda f: csv(f) + "\nSource: the city\n",
    "trailing delimiter": lambda f: csv(f).replace("\n", ",\n"),
    "trailing delimiter below the header": lambda f: csv(f).replace("\n", ",\n").replace(",\n", "\n", 1),
    "stray spaces": lambda f: csv(f.map(" {} ".format).rename(columns=" {} ".format)),
    "day first": lambda f: csv(written(f, opened="{:%d/%m/%Y}".format)),
    "month first, unpadded": lambda f: csv(written(f, opened=lambda d: f"{d.month}/{d.day}/{d.year}")),
    "month names": lambda f: csv(written(f, opened="{:%b %d, %Y}".format)),
    "some ISO dates": lambda f: csv(written(f, opened=lambda d: str(d) if d.day < 4 else f"{d:%m/%d/%Y}")),
}


@pytest.mark.parametrize("way", WAYS)
def test_it_reads_as_the_clean_file(read, saved, shops, way):
    table = read(saved(WAYS[way](shops)))
    assert table.rows.to_pydict() == shops.to_dict("list")
    assert table.schema.columns == read(saved(csv(shops), "clean.csv")).schema.columns


def test_compressed_files(read, saved, shops, tmp_path):
    with zipfile.ZipFile(tmp_path / "shops.zip", "w") as archive:
        archive.writestr("export/shops.csv", csv(shops))
        archive.writestr("README.txt", "Shops")
    for path in (tmp_path / "shops.zip", saved(gzip.compress(csv(shops, sep="\t").encode()), "shops.tsv.gz")):
        assert read(path).rows.to_pydict() == shops.to_dict("list")


@given(
    st.lists(st.text("abcXéüñøÅß€’", min_size=1, max_size=8), min_size=1, max_size=5),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_few_accents_are_enough_to_tell_the_encoding(read, tmp_path_factory, levels, encoding):
    path = tmp_path_factory.mktemp("encoded") / "a.csv"
    path.write_bytes(("kind,n\n" + "".join(f"k{level},1\n" for level in levels) * 5).encode(encoding))
    assert set(read(path).schema["kind"].levels) == {f"k{level}" for level in levels}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("head", [1600, 1601, 1602, 1603])
def test_a_long_file_is_not_misjudged_by_where_its_head_ends(read, saved, monkeypatch, encoding, head):
    monkeypatch.setattr(delimited, "HEAD_BYTES", head)
    assert read(saved(("n,kind\n" + "1,Café\n" * 999).encode(encoding))).schema["kind"].levels == ("Café",)


def test_another_encoding_is_read_when_named(read, saved):
    path = saved(("市,n\n" + "東京,1\n" * 9).encode("shift_jis"))
    assert read(path, encoding="shift_jis").schema["市"].levels == ("東京",)


@pytest.mark.parametrize("spelling", ["", "NA", "N/A", "null", "NaN", "None", "-", "?", "#N/A", " "])
def test_missing_numbers_and_dates(read, saved, spelling):
    rows = read(saved(f"n,on,k\n1,2020-01-31,1\n{spelling},{spelling},1\n3,2020-02-01,1\n")).rows.drop_columns("k")
    assert rows.to_pydict() == {"n": [1, None, 3], "on": [dt.date(2020, 1, 31), None, dt.date(2020, 2, 1)]}


def test_levels_that_look_missing_stay_levels(read, saved):
    table = read(saved("country,veneer,tenure\n" + "NA,None,NA\nZA,Stone,own\nBW,,rent\n" * 5))
    assert table.schema["country"].levels == ("BW", "NA", "ZA")
    assert table.schema["veneer"].levels == ("None", "Stone")
    assert table.schema["tenure"].levels == ("own", "rent")


def test_a_level_that_is_always_padded_keeps_its_spelling(read, saved):
    text = "sale,n\n" + "WD ,1\nNew,2\n" * 5
    assert read(saved(text)).schema["sale"].levels == ("New", "WD ")
    assert read(saved(text + "WD,3\n")).schema["sale"].levels == ("New", "WD")


def test_ambiguous_dates_are_asked_about_unless_another_column_settles_them(read, saved):
    path = saved("from,n\n01/02/2024,1\n03/04/2024,2\n")
    with pytest.raises(InputError, match=r'row 1 holds "01/02/2024".*Set day_first'):
        read(path)
    assert read(path, day_first=True).rows["from"][0].as_py() == dt.date(2024, 2, 1)
    assert read(path, day_first=False).rows["from"][0].as_py() == dt.date(2024, 1, 2)
    settled = saved("from,to\n01/02/2024,25/02/2024\n03/04/2024,05/04/2024\n")
    assert read(settled).rows["from"][0].as_py() == dt.date(2024, 2, 1)


def test_ambiguous_numbers_are_asked_about_unless_another_column_settles_them(read, saved):
    path = saved("a;b\n1.234;1\n2.500;2\n")
    with pytest.raises(InputError, match=r'row 1 holds "1.234".*Set decimal'):
        read(path)
    assert read(path, decimal=".").rows["a"].to_pylist() == [1.234, 2.5]
    assert read(saved("a;b\n1.234;1,5\n2.500;2\n")).rows["a"].to_pylist() == [1234, 2500]
    assert read(saved("a,b\n1.234,1\n2.500,2\n")).rows["a"].to_pylist() == [1.234, 2.5]


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("20141013T000000", dt.datetime(2014, 10, 13)),
        ("2024-03-01 13:05:09.250", dt.datetime(2024, 3, 1, 13, 5, 9, 250_000)),
        ("3/25/2024 1:05 PM", dt.datetime(2024, 3, 25, 13, 5)),
        ("2024-03-01T13:05:00Z", dt.datetime(2024, 3, 1, 13, 5, tzinfo=dt.UTC)),
        ("2024-03-01 13:05:00+02:00", dt.datetime(2024, 3, 1, 11, 5, tzinfo=dt.UTC)),
        ("01.02.2024", dt.date(2024, 2, 1)),
        ("2024-03", "2024-03"),
        ("13:05", dt.time(13, 5)),
        ("TRUE", True),
        ("(1,200.50)", -1200.5),
        ("−3.5", -3.5),
        ("3.5-", -3.5),
        ("１２.５", 12.5),
        ("12%", 12),
        ("1e-3", 0.001),
        ("9007199254740993", 9007199254740993),
        ("0x1F", "0x1F"),
        ("1.2.3", "1.2.3"),
    ],
)
def test_spellings(read, saved, cell, value):
    assert read(saved("a,n\n" + f'"{cell}",1\n' * 5)).rows["a"][0].as_py() == value


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda text: with_line(text, 12, "Bar,02116,5.5"), "line 13 has 3 cells where the header has 7"),
        (lambda text: with_line(text, 12, "Bar,02116,5,5,5,2020-01-01,4,52"), "line 13 has 8 cells"),
        (lambda text: with_line(text, 12, "Bar,02116,n/a yet,5,2020-01-01,4,52"), 'rent: row 12 holds "n/a yet", not'),
        (lambda text: with_line(text, 12, "Bar,02116,5,5,2021-02-30,4,52"), 'row 12 holds "2021-02-30", not a date'),
        (lambda text: text.replace("visits", "rent"), 'has 2 columns named "rent"'),
        (lambda text: text.split("\n", 1)[1], "line 1 holds numbers, not column names"),
        (lambda text: text.split("\n", 1)[0], "The table is empty"),
        (lambda text: "", "is empty"),
    ],
)
def test_a_broken_file_gives_the_cause(read, saved, shops, edit, message):
    with pytest.raises(InputError, match=message):
        read(saved(edit(csv(shops))))


def test_censored_amounts_are_refused_and_mixed_keys_are_not(read, saved):
    with pytest.raises(InputError, match=r'lead: row 1 holds "<0\.5"'):
        read(saved("lead,n\n" + "".join(f"{'<0.5' if n % 3 == 0 else n / 8},1\n" for n in range(90))))
    tickets = "ticket,n\n" + "".join(f"{'PC' * (n % 3 == 0)}{n + 1000},1\n" for n in range(90))
    assert read(saved(tickets)).schema["ticket"].role == "identifier"


def test_a_single_column(read, saved):
    assert read(saved("depth\n1.5\n2.25\n")).rows.to_pydict() == {"depth": [1.5, 2.25]}
