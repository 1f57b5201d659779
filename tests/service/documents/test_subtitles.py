import pytest

from dragoman.text.segments import Segment
from dragoman_models.errors import InvalidInput
from tests.service.documents.files import srt
from tests.service.documents.translators import texts, translate


def as_one(translation, *cues):
    return translate("a.srt", srt(*cues), lambda _: Segment(translation))


@pytest.mark.parametrize(
    ("cues", "expected"),
    [
        (
            ["I left it\nin the car", "that we parked.", "Go."],
            ["I left it in the car that we parked.", "Go."],
        ),
        (["<i>We went to</i>", "<i>Dover.</i>"], ["We went to Dover."]),
        (["I think...", "...it is here."], ["I think... ...it is here."]),
        (["- Where\n- over there"], ["Where", "over there"]),
        (["[door opens]", "and then"], ["[door opens]", "and then"]),
        (
            ["A film about rivers", "Two people stand."],
            ["A film about rivers", "Two people stand."],
        ),
        (["WE WENT", "HOME."], ["WE WENT HOME."]),
    ],
)
def test_sentences_are_found_across_lines_and_cues(cues, expected):
    assert texts("a.srt", srt(*cues)) == expected


def test_a_pause_ends_a_sentence():
    assert texts("a.srt", srt("We waited", "and left.", pause=5)) == ["We waited", "and left."]


def test_a_translation_is_shared_out_by_length_and_cut_at_commas():
    output = as_one(
        "Ich ließ sie im Auto, das wir parkten.", "I left it\nin the car", "that we parked."
    )
    assert output == srt("Ich ließ sie\nim Auto,", "das wir parkten.")


def test_text_without_spaces_is_shared_out_too():
    assert as_one("我把它留在，我们的车里。", "I left it", "in the car.") == srt(
        "我把它留在，", "我们的车里。"
    )


def test_no_cue_is_left_empty():
    assert as_one("Danke.", "Thank you\nso much", "for that.") == srt("Danke.", "Danke.")


def test_tags_stay_within_their_cues():
    cues = ["{\\an8}<i>We saw</i>", "a <b>very very big red</b> car", "<i>- so.\n- yes.</i>"]
    expected = ["{\\an8}<i>WE SAW</i>", "A <b>VERY VERY BIG RED</b> CAR", "<i>- SO.\n- YES.</i>"]
    assert translate("a.srt", srt(*cues)) == srt(*expected)


def test_cues_without_blank_lines_keep_their_numbers():
    source = srt("one and", "two").replace("\n\n", "\n")
    assert texts("a.srt", source) == ["one and two"]
    assert translate("a.srt", source) == source.upper()


def test_webvtt_keeps_all_but_its_cue_text():
    def vtt(language, text):
        return (
            f"WEBVTT\r\nLanguage: {language}\r\n\r\nNOTE a\r\n\r\nSTYLE\r\n::cue {{ a: b }}\r\n"
            f"\r\nintro\r\n00:01.000 --> 00:02.000 align:start\r\n<v Ann>{text}\r\n"
        )

    output = translate("a.vtt", vtt("en", "a &amp; <c.loud>b</c> &lt;c"))
    assert output == vtt("de", "A &amp; <c.loud>B</c> &lt;C")


def test_a_file_without_timings_is_refused():
    with pytest.raises(InvalidInput, match="no cue timings"):
        texts("a.srt", "Just some text.")
