import pytest

from dragoman.documents import read_text
from dragoman_models.errors import TooLarge
from tests.service.documents.translators import reverse, table, texts, translate, translate_text


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("Go <b>home</b>", "GO <b>HOME</b>"),
        ("<P CLASS=a>Go\n  on<!-- c --></P>\n", "<P CLASS=a>GO ON<!-- c --></P>\n"),
        ("a <span translate=NO>b <i>c</i></span> d", "A <span translate=NO>b <i>c</i></span> D"),
        ('<p class="x notranslate" title=t>a</p>b', '<p class="x notranslate" title=t>a</p>B'),
        ("<p translate=no>a <b translate>b</b>", "<p translate=no>a <b translate>B</b>"),
        ("<ul><li translate=no>a<li>b</ul>", "<ul><li translate=no>a<li>B</ul>"),
        ("<p translate=no>a<p>b", "<p translate=no>a<p>B"),
        ("Run <code>ls</code>.<pre>a</pre>", "RUN <code>ls</code>.<pre>a</pre>"),
        ("a<script>x<y;'<p>'</script>b", "A<script>x<y;'<p>'</script>B"),
        ("<style>p{a:b}</style>", "<style>p{a:b}</style>"),
        ("See <img alt='a \"b\"' src=c> it", 'SEE <img alt="A &quot;B&quot;" src=c> IT'),
        ("<input placeholder=name value=v>", '<input placeholder="NAME" value=v>'),
        ('<textarea placeholder="a">b</textarea>', '<textarea placeholder="A">b</textarea>'),
        ('a <a title="x > y" href="?a&amp;b">b</a>', 'A <a title="X &gt; Y" href="?a&amp;b">B</a>'),
        ("a &lt;hr&gt; &amp;lt; b&nbsp;&quot;", "A &lt;HR&gt; &amp;LT; B&nbsp;&quot;"),
        ("a < b</i> c <u>d", "A &lt; B</i> C <u>D"),
        ("<a href=x><h2>a</h2>b</a>", "<a href=x><h2>A</h2>B</a>"),
        ("<b>a<br>\n B</b> c", "<b>A<br>\n B</b> C"),
        ("a <?php echo 1 > 2 ?> b <i x='", "A <?php echo 1 > 2 ?>B <i x='"),
        ("<svg><path d='m'/><text>a</text></svg>", "<svg><path d='m'/><text>A</text></svg>"),
        ("<html><title>a <b></title>", "<html><title>A &lt;B&gt;</title>"),
    ],
)
def test_only_prose_changes(source, expected):
    assert translate_text(source, "html") == expected


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("<p><i>The chil</i><b>dren\n play</b>.</p>", ["The children play."]),
        ("Main Street 4<br>Dover", ["Main Street 4\nDover"]),
        ("We walked along the<br>river at night.", ["We walked along the river at night."]),
        ("<a>Home</a> | <a>About us</a>", ["Home", "About us"]),
        ("<td>7</td><td><code>a</code></td>", []),
    ],
)
def test_sentences_are_whole(source, expected):
    assert texts("a.html", source) == expected


def test_marks_follow_their_words():
    source = '<p><em>Go <b>now</b> or <a title="then">later</a>.</em></p>'
    expected = '<p><em>GO <a title="THEN">LATER</a> OR <b>NOW</b>.</em></p>'
    assert translate_text(source, "html", reverse) == expected


def test_a_page_declares_its_new_language_and_encoding():
    page = '<html lang="en"><meta charset="windows-1252"><p>Tea’s <q lang="fr">thé</q>'
    output = translate("a.html", page.encode("cp1252"), target="he").decode()
    assert output.startswith('<html dir="rtl" lang="he"><meta charset="utf-8">')
    assert output.endswith('TEA’S <q lang="fr">THÉ</q>')


def test_a_file_gets_the_declarations_it_lacks():
    output = translate("a.html", "<html><head></head>Tea", table({"Tea": "Чай"}), "ru")
    assert output == '<html lang="ru"><head><meta charset="utf-8"></head>Чай'


def test_deep_nesting_is_refused():
    assert translate_text("<b>a " * 149, "html") == "<b>A " * 149
    with pytest.raises(TooLarge, match="nested"):
        read_text("<div>" * 1000, "html", "de")


@pytest.mark.parametrize(
    ("translation", "expected"),
    [
        ("Wir gingen nachts am Fluss entlang.", "Wir gingen nachts am<br>Fluss entlang."),
        ("夜に川沿いを歩いた。", "夜に川沿いを歩いた。<br>"),
    ],
)
def test_a_break_within_a_sentence_keeps_its_share_of_the_line(translation, expected):
    translator = table({"We walked along the river at night.": translation})
    assert translate_text("We walked along the<br>river at night.", "html", translator) == expected
