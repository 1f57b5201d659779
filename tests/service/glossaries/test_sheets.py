import pytest

from dragoman.glossaries.sheets import read_sheet
from dragoman_models.errors import InvalidInput

ENTRIES = {"dashboard": "Übersicht", "it": "es", "size, large": "Größe, groß"}
CSV = 'dashboard,Übersicht\nit,es\n"size, large","Größe, groß"\n'
TSV = "dashboard\tÜbersicht\nit\tes\nsize, large\tGröße, groß\n"
SEMICOLONS = TSV.replace("\t", ";")


def read(data, source="en", targets=("de",)):
    data = data.encode() if isinstance(data, str) else data
    return {str(one.direction): one.entries for one in read_sheet(data, "a.csv", source, targets)}


@pytest.mark.parametrize(
    "data",
    [
        CSV,
        CSV.replace("\n", "\r").encode("utf-8-sig"),
        TSV.encode("utf-16"),
        f"sep=;\r\n{SEMICOLONS}".encode("cp1252"),
        f"Our terms, 2024;;\n;;\nEnglish;Deutsch;Notes\n{SEMICOLONS}\n;;\nundecided;;ask",
        f"Term,Translation\n\n{CSV}it , es\n",
        f"Source (en-US),Target (de-DE)\n{CSV}",
        CSV.replace("\n", ",EN,DE\n"),
        CSV.replace("\n", ",,\n"),
        "ID;de;en\n1;Übersicht;dashboard\n2;es;it\n3;Größe, groß;size, large",
    ],
)
def test_however_it_was_saved(data):
    assert read(data) == {"en-de": ENTRIES}


def test_a_header_gives_a_dictionary_for_each_target():
    assert read("en,de,fr\ncart,Korb,panier\nhome,Start,\n", None, ()) == {
        "en-de": {"cart": "Korb", "home": "Start"},
        "en-fr": {"cart": "panier"},
    }


def test_a_bare_quotation_mark_is_text():
    assert read('"smart" mode\tSchlaumodus\n24" screen\tSchirm') == {
        "en-de": {'"smart" mode': "Schlaumodus", '24" screen': "Schirm"}
    }


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("", "No row holds"),
        ("cart\nhome\n", "No row holds"),
        ("cart,Korb\nhome,Start\ncart,Wagen\n", "Row 3 gives 'cart' a second"),
        ("cart,Korb\nsize, large,groß\n", "Row 2 has too many cells"),
        ("cart,Korb\nhome,Start\nend;Ende\n", "Row 3 has another separator"),
        ("en,fr\ncart,panier\n", "Its languages are en, fr"),
        (f"cart,{'a' * 501}\n", "at most 500"),
    ],
)
def test_what_is_unclear_is_refused(data, cause):
    with pytest.raises(InvalidInput, match=cause):
        read(data)


def test_languages_must_be_known():
    with pytest.raises(InvalidInput, match="which languages"):
        read("cart,Korb\n", None, ())
