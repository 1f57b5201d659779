import json

import polib
import pytest
from lxml import etree

from dragoman_models.errors import InvalidInput, TooLarge
from tests.service.documents.files import xliff
from tests.service.documents.translators import reverse, table, texts, translate

PLURAL = 'msgid "{}"\nmsgid_plural "%d files"\nmsgstr[0] ""\nmsgstr[1] ""\n'
REVIEW = '<target state="needs-review-translation" state-qualifier="mt-suggestion">'


def po(entries, language=""):
    return f'msgid ""\nmsgstr "Language: {language}\\n"\n\n{entries}'


def test_po_keeps_translations_and_marks_new_entries():
    kept = '# note\nmsgid "a"\nmsgstr "eins"\n\n#~ msgid "old"\n#~ msgstr ""\n\n'
    new = (
        '#, c-format\n#| msgid "x"\nmsgctxt "menu"\nmsgid ""\n"say \\"b\\"\\t"\n"c\\n"\nmsgstr ""\n'
    )
    output = translate("a.po", po(kept + new, "de_DE"))
    catalogue = polib.pofile(output)
    entry = catalogue.find("menu", by="msgctxt")
    assert kept in output
    assert (entry.msgstr, entry.flags) == ('SAY "B"\tC\n', ["fuzzy", "c-format"])
    assert catalogue.metadata["Language"] == "de_DE"


@pytest.mark.parametrize(
    ("target", "singular", "forms"),
    [
        ("fr", "%d file", ["%D FILE", "%D FILES"]),
        ("ja", "%d file", ["%D FILES"]),
        ("pl", "one file", ["ONE FILE", "%D FILES", "%D FILES"]),
        ("ru", "one file", ["%D FILES"] * 3),
        ("ar", "%d file", ["%D FILES", "%D FILE", *["%D FILES"] * 4]),
    ],
)
def test_po_gets_the_plural_forms_of_the_target(target, singular, forms):
    catalogue = polib.pofile(translate("a.pot", PLURAL.format(singular), target=target))
    assert list(catalogue[0].msgstr_plural.values()) == forms
    assert catalogue.metadata["Plural-Forms"].startswith(f"nplurals={len(forms)};")


def test_a_message_wrapped_by_hand_is_one_sentence():
    source = po('msgid "Copy all of the\\nfiles to <dir>.\\n"\nmsgstr ""\n')
    assert texts("a.po", source) == ["Copy all of the files to <dir>."]
    assert polib.pofile(translate("a.po", source))[0].msgstr == "COPY ALL OF THE\nFILES TO <dir>.\n"


def test_a_translation_without_spaces_gains_no_line_end():
    source = po('msgid "Copy all of the\\nfiles here"\nmsgstr ""\n')
    output = translate("a.po", source, table({"Copy all of the files here": "复制所有文件"}), "zh")
    assert polib.pofile(output)[0].msgstr == "复制所有文件"


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("a.po", po('msgid "a"\nmsgstr "un"\n', "fr")),
        ("a.xlf", xliff("<trans-unit><source>a</source><target>un</target></trans-unit>", "fr")),
    ],
)
def test_translations_into_another_language_are_not_mixed_in(name, source):
    with pytest.raises(InvalidInput, match="translations into fr, not German"):
        texts(name, source)


@pytest.mark.parametrize(
    ("name", "source", "cause"),
    [
        ("a.po", 'msgid "a"\nmsgstr "b\n', "Line 2"),
        ("a.po", 'msgid "a"\n', "no msgstr"),
        ("a.xlf", "<html/>", "not <xliff>"),
        ("a.xlf", "<xliff>\n<file></xliff>", "line 2"),
        ("a.json", '{"a":\n"b",}', "line 2"),
    ],
)
def test_damage_is_named(name, source, cause):
    with pytest.raises(InvalidInput, match=cause):
        texts(name, source)


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ('a <g id="1">b</g> <x id="2"/>', 'A <x id="2"/> <g id="1">B</g>'),
        (
            'a <bpt id="1">x</bpt>b<ept id="1">y</ept> <ph>z</ph>',
            'A <ph>z</ph> <bpt id="1">x</bpt>B<ept id="1">y</ept>',
        ),
        (
            'a <x id="START_LINK_1"/>b<x id="CLOSE_LINK"/> c',
            'A <x id="START_LINK_1"/>B<x id="CLOSE_LINK"/> C',
        ),
        ('a <mrk mtype="protected">b</mrk>', 'A <mrk mtype="protected">b</mrk>'),
        ("<![CDATA[a <b>b</b> & c]]>", "A &lt;b&gt;B&lt;/b&gt; &amp; C"),
        ("go to\n    Dover", "GO TO DOVER"),
        ("42", "42"),
    ],
)
def test_xliff_inline_codes_survive(source, target):
    output = translate(
        "a.xlf", xliff(f"<trans-unit><source>{source}</source></trans-unit>"), reverse
    )
    assert f"<source>{source}</source>{REVIEW}{target}</target>" in output


def test_xliff_fills_only_what_is_untranslated():
    kept = (
        "<trans-unit><source>a</source><target>eins</target></trans-unit>"
        '<trans-unit><source>OK</source><target state="final">OK</target></trans-unit>'
        '<group translate="no"><trans-unit><source>b</source></trans-unit></group>'
    )
    new = (
        "<trans-unit><source>c</source><target/></trans-unit>"
        '<trans-unit><source>d</source><target state="new">d</target></trans-unit>'
    )
    output = translate("a.xlf", xliff(kept + new, "de-CH"))
    assert kept in output
    assert 'target-language="de-CH"' in output
    assert output.count(REVIEW) == 2
    assert [t.text for t in etree.fromstring(output).iter("{*}target")] == ["eins", "OK", "C", "D"]


def test_an_xliff_plural_group_gets_the_forms_of_the_target():
    units = "".join(
        f'<trans-unit id="7[{n}]"><source>{text}</source></trans-unit>'
        for n, text in enumerate(["year", "years"])
    )
    source = xliff(f'<group restype="x-gettext-plurals">{units}</group>')
    root = etree.fromstring(translate("a.xlf", source, target="pl"))
    forms = {unit.get("id"): unit.findtext("{*}target") for unit in root.iter("{*}trans-unit")}
    assert forms == {"7[0]": "YEAR", "7[1]": "YEARS", "7[2]": "YEARS"}


def test_xliff_2():
    content = 'a <x:pc id="1">b</x:pc> <x:sm id="2" translate="no"/>c<x:em startRef="2"/>'
    source = (
        '<x:xliff xmlns:x="urn:oasis:names:tc:xliff:document:2.0" version="2.0" srcLang="en">'
        '<x:file><x:unit><x:notes><x:note>n</x:note></x:notes><x:segment state="initial">'
        f"<x:source>{content}</x:source></x:segment></x:unit></x:file></x:xliff>"
    )
    root = etree.fromstring(translate("a.xliff", source))
    segment = root.find(".//{*}segment")
    assert root.get("trgLang") == "de"
    assert dict(segment.attrib) == {"state": "translated", "subState": "dragoman:needs-review"}
    assert "".join(segment.find("{*}target").itertext()) == "A B c"
    assert root.findtext(".//{*}note") == "n"


def test_json_keeps_keys_numbers_metadata_and_layout():
    source = (
        '{ "@@locale":"en", "a b" : ["x \\"y\\"\\nZ", 1.50, {"c": "<0>d</0> e"}], "@a": {"f": "g"}}'
    )
    expected = (
        '{ "@@locale":"de", "a b" : ["X \\"Y\\"\\nZ", 1.50, {"c": "<0>D</0> E"}], "@a": {"f": "g"}}'
    )
    assert translate("a.json", source) == expected


def test_json_in_ascii_stays_in_ascii():
    assert translate("a.json", json.dumps(["é a"])) == json.dumps(["É A"])


def test_deep_json_is_refused():
    with pytest.raises(TooLarge, match="nested"):
        texts("a.json", "[" * 100_000)


@pytest.mark.parametrize("saved_as", ["iso8859-2", "utf-8"])
def test_a_declared_encoding_is_honoured_unless_the_file_is_unicode(saved_as):
    header = 'msgid ""\nmsgstr "Content-Type: text/plain; charset=ISO-8859-2\\n"\n\n'
    source = header + 'msgid "a"\nmsgstr "Śląsk i świat"\n'
    catalogue = polib.pofile(translate("a.po", source.encode(saved_as), target="pl").decode())
    assert catalogue[0].msgstr == "Śląsk i świat"
    assert catalogue.metadata["Content-Type"].endswith("UTF-8")
