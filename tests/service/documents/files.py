"""Small files of each format."""

import zipfile
from io import BytesIO

from lxml import etree

W = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
X = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
ODF = " ".join(
    f'xmlns:{prefix}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
    for prefix, name in {
        "office": "office",
        "text": "text",
        "style": "style",
        "table": "table",
        "fo": "xsl-fo-compatible",
    }.items()
)


def zipped(parts, compression=zipfile.ZIP_DEFLATED):
    output = BytesIO()
    with zipfile.ZipFile(output, "w") as archive:
        for name, content in parts.items():
            archive.writestr(
                name, content, zipfile.ZIP_STORED if name == "mimetype" else compression
            )
    return output.getvalue()


def unzipped(data):
    with zipfile.ZipFile(BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist() if name[-1] != "/"}


def part(data, name):
    return etree.fromstring(unzipped(data)[name])


def saved(document):
    output = BytesIO()
    document.save(output)
    return output.getvalue()


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def field(instruction, result):
    marks = [f'<w:r><w:fldChar w:fldCharType="{t}"/></w:r>' for t in ("begin", "separate", "end")]
    code = f"<w:r><w:instrText>{instruction}</w:instrText></w:r>"
    return f"{marks[0]}{code}{marks[1]}{run(result)}{marks[2]}"


def docx(*paragraphs, **other_parts):
    parts = {"document": "".join(f"<w:p>{content}</w:p>" for content in paragraphs), **other_parts}
    return zipped(
        {
            f"word/{name}.xml": f'<w:{name} xmlns:w="{W}">{content}</w:{name}>'
            for name, content in parts.items()
        }
    )


def odt(body, styles="", **other_parts):
    content = (
        f'<office:document-content {ODF} xmlns:ooo="http://openoffice.org/2009/office">'
        f"<office:automatic-styles>{styles}</office:automatic-styles>"
        f"<office:body><office:text>{body}</office:text></office:body></office:document-content>"
    )
    mimetype = "application/vnd.oasis.opendocument.text"
    return zipped({"mimetype": mimetype, "content.xml": content, **other_parts})


def epub(body, **other_parts):
    return zipped(
        {
            "mimetype": "application/epub+zip",
            "META-INF/container.xml": '<container><rootfile full-path="b/book.opf"/></container>',
            "b/book.opf": """<package xmlns:dc="http://purl.org/dc/elements/1.1/"><metadata>
                <dc:title>The river</dc:title><dc:creator>Ann Field</dc:creator>
                <dc:language>en</dc:language></metadata><manifest>
                <item href="part%20one.xhtml" media-type="application/xhtml+xml"/>
                <item href="toc.ncx" media-type="application/x-dtbncx+xml"/>
                </manifest></package>""",
            "b/toc.ncx": '<ncx xml:lang="en"><navLabel><text>First part</text></navLabel></ncx>',
            "b/part one.xhtml": '<?xml version="1.0"?><html xmlns="http://www.w3.org/1999/xhtml" '
            f'xml:lang="en"><head><title/></head><body>{body}</body></html>',
            **other_parts,
        }
    )


def xliff(units, target=""):
    language = f' target-language="{target}"' if target else ""
    return (
        '<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">'
        f'<file source-language="en"{language}><body>{units}</body></file></xliff>'
    )


def srt(*cues, pause=0):
    return "".join(
        f"{n + 1}\n00:00:{n * (2 + pause):02},000 --> 00:00:{n * (2 + pause) + 2:02},000\n{cue}\n\n"
        for n, cue in enumerate(cues)
    )


SENTENCE = "The café opens at nine – it’s “new”, and the crème brûlée is très good."
TEXT_FILES = {
    "a.txt": f"{SENTENCE}\n\nThis is a paragraph that was wrapped by\nhand at forty letters.\n",
    "a.html": f'<p title="A tip">{SENTENCE}</p>\n<p>Open the <b>red</b>\n<a href="x">door</a>.</p>',
    "a.md": f"# Title\n\n{SENTENCE}\n\n> - Open the **red** [door](x) when it\n>   rings twice.\n",
    "a.srt": srt(SENTENCE, "I left <i>the map</i> in\nthe car that we", "parked <b>outside</b>."),
    "a.vtt": f"WEBVTT\n\n00:01.000 --> 00:02.000 line:0\n<v Ann>{SENTENCE}\nIt is <i>good</i>.\n",
    "a.po": f'#: a.c:1\nmsgid "{SENTENCE}"\nmsgstr ""\n\nmsgid "A <b>red</b> door\\n"\nmsgstr ""\n',
    "a.xlf": xliff(
        f'<trans-unit id="1">\n<source>{SENTENCE} <g id="1">Go</g> to <x id="2"/>.</source>'
        "</trans-unit>"
    ),
    "a.json": f'{{\n  "a": "{SENTENCE}",\n  "b": ["Open the <b>red</b> door", 1.50]\n}}\n',
}
PACKAGES = {
    "a.docx": docx(
        '<w:bookmarkStart w:id="1"/>'
        + run("Open the ")
        + run("red", "<w:b/>")
        + '<w:commentRangeStart w:id="2"/><w:bookmarkEnd w:id="1"/>'
        + f'<w:hyperlink w:anchor="a">{run(" front", "<w:i/>")}{run(" door")}</w:hyperlink>'
        + '<w:commentRangeEnd w:id="2"/>'
        + run(" on page ")
        + field("PAGE", "4")
        + run(" of the book.")
    ),
    "a.odt": odt(
        '<text:p>Open <text:a href="x">the <text:span text:style-name="B">red</text:span></text:a> '
        "door<text:note><text:p>Gently.</text:p></text:note> now.</text:p>"
    ),
    "a.epub": epub('<p>Open <a id="x"/>the <em>red <b>front</b></em> door<br/>Now &amp; here.</p>'),
}
