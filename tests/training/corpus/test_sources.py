import bz2
import csv
import gzip
import io
import lzma
import unicodedata

import pytest

from dragoman_models.errors import InvalidInput
from dragoman_training.corpus.sources import files_behind, find_monolingual, find_parallel
from tests.training.corpus.texts import PAIRS, TRIPLES, write_aligned

ROWS = [*PAIRS[::9], ('"Ja", sagte er; gut.', '"Oui", dit-il ; bien.')]
LANGUAGES = ["de", "fr"]


def rows_of(pattern, languages=LANGUAGES):
    (source,) = find_parallel([str(pattern)], languages)
    return [row for batch in source.batches() for row in zip(*batch, strict=True)]


def table(rows, delimiter=",", **dialect):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, **dialect).writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize(
    "save",
    [
        lambda text: gzip.compress(text.encode()),
        lambda text: bz2.compress(text.encode()),
        lambda text: lzma.compress(text.encode()),
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: gzip.compress(text.encode("utf-16")),
        lambda text: text.encode("cp1252"),
        lambda text: text.encode("mac-roman"),
        lambda text: text.encode("cp850"),
        lambda text: unicodedata.normalize("NFD", text).encode(),
        lambda text: text.rstrip().encode(),
        lambda text: (text + "\n \n").encode(),
        lambda text: text.replace(" ", "\r", 1).replace(" ", "\u2028", 1).encode(),
    ],
)
def test_an_aligned_file_reads_the_same_however_it_is_saved(tmp_path, save):
    write_aligned(tmp_path / "train", ROWS)
    (tmp_path / "train.de").write_bytes(save((tmp_path / "train.de").read_text("utf-8")))
    assert rows_of(tmp_path / "train") == ROWS


@pytest.mark.parametrize(
    ("names", "pattern"),
    [
        (("train.de", "train.fr"), "train.fr"),
        (("train.de.txt", "train.fr.txt"), "train"),
        (("val_DE.txt", "val_FR.txt"), "val"),
        (("train.deu", "train.fr-CA"), "train.*"),
        (("Europarl.de-fr.de", "Europarl.de-fr.fr"), "Europarl.de-fr"),
        (("de.txt", "fr.txt"), ""),
        (("a[1].de", "a[1].fr"), "a[1]"),
        (("left.txt", "right.txt"), "left.txt,{folder}/right.txt"),
        (("a.de", "b.fr"), "b.fr,{folder}/a.de"),
    ],
)
def test_finds_aligned_files_by_their_names(tmp_path, names, pattern):
    for name, lines in zip(names, zip(*ROWS, strict=True), strict=True):
        (tmp_path / name).write_text("\n".join(lines), "utf-8")
    pattern = f"{tmp_path}/{pattern.format(folder=tmp_path)}"
    assert rows_of(pattern) == ROWS
    assert {path.name for path in files_behind(pattern)} == {*names}


def test_a_stem_does_not_name_longer_stems(tmp_path):
    for name in "test", "test_2017", "test.old":
        write_aligned(tmp_path / name, ROWS)
    (source,) = find_parallel([str(tmp_path / "test")], LANGUAGES)
    assert source.files["de"].name == "test.de"
    assert len(find_parallel([str(tmp_path / "test*")], LANGUAGES)) == 3


def test_unequal_line_counts_name_both_files(tmp_path):
    write_aligned(tmp_path / "train", ROWS)
    (tmp_path / "train.fr").write_text("un\ndeux\n")
    with pytest.raises(InvalidInput, match=rf"train\.de has {len(ROWS)} and .*train\.fr has 2"):
        rows_of(tmp_path / "train")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (gzip.compress("\n".join(map(str, range(9999))).encode())[:-200], "cut short"),
        (b"abc\n" * 70_000 + "schön\n".encode("cp1252"), "what follows .*sch"),
        (bytes(range(256)) * 8, "not a text file"),
    ],
    ids=["truncated", "mixed", "binary"],
)
def test_a_broken_file_is_named(tmp_path, content, message):
    (tmp_path / "mono.de").write_bytes(content)
    with pytest.raises(InvalidInput, match=rf"mono\.de.*{message}"):
        find_monolingual([str(tmp_path / "mono")], LANGUAGES)[0].read()


def test_missing_and_doubled_files_are_refused(tmp_path):
    with pytest.raises(InvalidInput, match=r"like train\.de and train\.fr"):
        rows_of(tmp_path / "train")
    write_aligned(tmp_path / "train", ROWS)
    (tmp_path / "train.de.gz").write_bytes(gzip.compress(b"eins"))
    with pytest.raises(InvalidInput, match="both claim to be de"):
        rows_of(tmp_path / "train")


def test_one_file_of_a_pair_is_not_mistaken_for_a_table(tmp_path):
    (tmp_path / "train.de").write_text("Ja, gut.\nNein, nie.\n")
    with pytest.raises(InvalidInput, match=r"train\.fr"):
        rows_of(tmp_path / "train.de")


def test_a_file_that_is_named_for_another_language_is_not_monolingual_text(tmp_path):
    write_aligned(tmp_path / "mono", ROWS)
    with pytest.raises(InvalidInput, match="names no text in de"):
        find_monolingual([str(tmp_path / "mono.fr")], ["de"])


SWAPPED = [row[::-1] for row in ROWS]
NUMBERED = [(number, *row, 0.5) for number, row in enumerate(ROWS)]
BARE_TSV = "".join("\t".join(row) + "\n" for row in ROWS)
TABLES = {
    "bare.tsv": BARE_TSV,
    "bare.txt": BARE_TSV,
    "quoted.tsv": table(ROWS, "\t"),
    "swapped.tsv": table(SWAPPED, "\t"),
    "numbered.csv": table(NUMBERED),
    "codes.csv": table([("FR", "de_AT"), *SWAPPED]),
    "names.CSV": table([("Nr", "Deutsch", "French (France)", "score"), *NUMBERED], ";"),
    "roles.csv": table([("Translation", "Source text"), *SWAPPED], quoting=csv.QUOTE_ALL),
    "prefixed.csv": table([("text_de", "text_fr"), *ROWS], "|"),
    "titled.csv": table([("Export, May",), (), ("de", "fr"), *ROWS[:3], ("", ""), *ROWS[3:]], ";"),
    "titled-only.csv": table([("Export", ""), *ROWS]),
    "excel.csv": "sep=;\r\n" + table([("de", "fr", ""), *((*row, "") for row in ROWS)], ";"),
    "wrapped.csv": table([(german.replace(" ", "\n", 1), french) for german, french in ROWS]),
    "tabs.csv": BARE_TSV,
    "language-columns.csv": table(
        [("Source language", "Target language", "Source text", "Target text")]
        + [("de-DE", "fr-FR", *row) for row in ROWS]
    ),
    "bare-language-columns.csv": table([(*row, "DE", "FR") for row in ROWS]),
}


@pytest.mark.parametrize("name", TABLES)
def test_a_table_reads_the_same_however_it_is_laid_out(tmp_path, name):
    (tmp_path / name).write_bytes(TABLES[name].encode())
    assert rows_of(tmp_path / name) == ROWS


def test_a_first_pair_that_mentions_languages_is_not_a_header(tmp_path):
    rows = [("Sie spricht Französisch.", "Parlez de lui."), *ROWS]
    (tmp_path / "a.csv").write_text(table(rows), "utf-8")
    assert rows_of(tmp_path / "a.csv") == rows


def test_a_row_with_a_stray_tab_is_blank_for_training_and_an_error_in_a_test_set(tmp_path):
    (tmp_path / "a.tsv").write_text(BARE_TSV + "ein\tHund\tun chien\n", "utf-8")
    assert rows_of(tmp_path / "a.tsv") == [*ROWS, ("", "")]
    with pytest.raises(InvalidInput, match=f"entry {len(ROWS) + 1}"):
        find_parallel([str(tmp_path / "a.tsv")], LANGUAGES)[0].read()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no regular columns"),
        ("".join(f"{a}{', ja' * (n % 3)},{b}\n" for n, (a, b) in enumerate(PAIRS)), "no regular"),
        (table([(german, german, french) for german, french in PAIRS]), "Add a header"),
        (table([("de", "French (raw)", "fr"), *TRIPLES]), r"for fr: 'French \(raw\)' and 'fr'"),
        (table(PAIRS) + '"offen,ouvert\n' + table(PAIRS), "row 101.*quotation marks"),
    ],
    ids=["empty", "unquoted", "ambiguous", "doubled", "unclosed"],
)
def test_an_ambiguous_table_is_refused(tmp_path, content, message):
    (tmp_path / "a.csv").write_bytes(content.encode())
    with pytest.raises(InvalidInput, match=message):
        rows_of(tmp_path / "a.csv")


def test_a_format_that_is_not_read_is_not_taken_for_a_table(tmp_path):
    (tmp_path / "a.XLF").write_text('<xliff version="1.2">a, b</xliff>')
    with pytest.raises(InvalidInput, match=r"Export or unpack it to a \.tmx"):
        rows_of(tmp_path / "a.XLF")


def test_a_table_of_three_languages_gives_each_pair(tmp_path):
    (tmp_path / "a.tsv").write_text(table([("de", "fr", "en"), *TRIPLES], "\t"), "utf-8")
    (source,) = find_parallel([str(tmp_path / "a.tsv")], ["en", "de", "hu", "fr"])
    assert [pair.languages for pair in source.pairs()] == [("en", "de"), ("en", "fr"), ("de", "fr")]
    assert source.pairs()[1].read()["fr"] == [french for _, french in PAIRS]


TMX = """<?xml version="1.0" encoding="{encoding}"?>
<!DOCTYPE tmx SYSTEM "tmx14.dtd">
<tmx version="1.4"{namespace}><header srclang="de-DE"/><body>
<tu><prop type="x">kein Text</prop>
  <tuv xml:lang="FR-fr"><seg>Un <bpt i="1">&lt;b&gt;</bpt>été<ept i="1">&lt;/b&gt;</ept> &amp;
plus</seg></tuv>
  <tuv xml:lang="en"><seg>A summer</seg></tuv>
  <tuv xml:lang="de-DE"><note>x</note><seg>Ein <hi>schöner</hi><!-- c --> Sommer</seg></tuv></tu>
<tu><tuv lang="DE-01"><seg>Zeile<ph>&lt;br/&gt;</ph>zwei.<ph/>Drei&#x1E;</seg></tuv>
  <tuv lang="FR"><seg><![CDATA[a < b]]></seg></tuv></tu>
<tu><tuv xml:lang="de"><seg>ganz <ph>{{0}}</ph> allein</seg></tuv></tu>
</body></tmx>"""


@pytest.mark.parametrize(
    ("declared", "encoding"),
    [("UTF-8", "utf-8"), ("UTF-16", "utf-16"), ("ISO-8859-1", "latin-1"), ("utf-16", "utf-8-sig")],
)
@pytest.mark.parametrize("namespace", ["", ' xmlns="http://www.lisa.org/tmx14"'])
def test_a_translation_memory_gives_its_text_without_markup(
    tmp_path, declared, encoding, namespace
):
    content = TMX.format(encoding=declared, namespace=namespace).encode(encoding)
    (tmp_path / "a.tmx.gz").write_bytes(gzip.compress(content))
    assert rows_of(tmp_path / "a.tmx.gz") == [
        ("Ein schöner Sommer", "Un été & plus"),
        ("Zeile zwei. Drei", "a < b"),
        ("ganz allein", ""),
    ]


def test_a_memory_that_is_cut_short_or_in_other_languages_is_refused(tmp_path):
    content = TMX.format(encoding="UTF-8", namespace="")
    (tmp_path / "a.tmx").write_text(content, "utf-8")
    with pytest.raises(InvalidInput, match="has text in de, en, fr, but de, hu"):
        rows_of(tmp_path / "a.tmx", ["de", "hu"])
    for broken in content[:-40], content.replace("&amp;", "&"), "":
        (tmp_path / "a.tmx").write_text(broken, "utf-8")
        with pytest.raises(InvalidInput, match="not valid TMX"):
            rows_of(tmp_path / "a.tmx")


def test_a_memory_cannot_pull_in_another_file(tmp_path):
    (tmp_path / "private").write_text("geheim")
    (tmp_path / "a.tmx").write_text(
        f'<!DOCTYPE tmx [<!ENTITY x SYSTEM "{(tmp_path / "private").as_uri()}">]><tmx><tu>'
        '<tuv lang="de"><seg>a&x;b</seg></tuv><tuv lang="fr"><seg>c</seg></tuv></tu></tmx>'
    )
    assert rows_of(tmp_path / "a.tmx") == [("ab", "c")]
