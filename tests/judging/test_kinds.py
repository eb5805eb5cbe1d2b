"""Each row is an input, an output, and a letter for each label: Removed, Partial, Leaked, then
keep labels as Kept or Damaged."""

import base64
import html
import json
import unicodedata
from urllib.parse import quote

import pytest

from leakbench.judging import Judge
from leakbench.model import Output, Span
from tests.marked import marked


def b64(text):
    return base64.b64encode(text.encode()).decode()


NAME = "Review of ⟦Imogen Thale⟧ at the clinic."
SSN = "Number ⟦SSN:604-31-7729⟧ is on file."
CARD = "Paid by ⟦CARD:4539148803436467⟧ at the desk."
DATE = "Admitted ⟦DATE:09/03/1962⟧ with a cough."
PLACES = "From ⟦ADDRESS:4 Elm Street⟧ to ⟦ADDRESS:9 Lake View⟧."
TWICE = "⟦Brandt⟧ rang at noon. We told ⟦Brandt⟧ to rest."
NOTE = "Dear team,\n⟦Zoë O'Hare⟧, aged ⟦AGE:94⟧, takes ⟦keep:5 mg⟧.\nCall ⟦PHONE:020 7946 0311⟧."
BIRTHS = "Born ⟦DATE:03/04/1987⟧.\nBorn ⟦DATE:11/22/1990⟧.\nBorn ⟦DATE:07/19/1975⟧.\n"
NOTE_LEFT = marked(NOTE).text
NOTE_MASKED = "Dear team,\n[NAME], aged [AGE], takes 5 mg.\nCall [PHONE]."


def around(source, *rows):
    head, tail = source[: source.index("⟦")], source[source.index("⟧") + 1 :]
    return [(source, head + fill + tail, verdict) for fill, verdict in rows]


SPELLINGS = [
    *around(
        NAME,
        ("ImogenThale", "L"),
        ("imogen_thale", "L"),
        ("I m o g e n T h a l e", "L"),
        ("THALE IMOGEN", "L"),
        ("Imo-\ngen Thale", "L"),
        ("Ímögen Tħale", "L"),
        ("Imоgеn Тhale", "L"),
        ("𝐈𝐦𝐨𝐠𝐞𝐧 ⓉⒽⒶⓁⒺ", "L"),
        ("Imogen%20Thale", "L"),
        ("Imogen&nbsp;Thale", "L"),
        ("&#73;mogen &#x54;hale", "L"),
        ("\\u0049mogen\\nThale", "L"),
        ("**Imogen Thale**", "L"),
        ('<pii value="Imogen Thale"/>', "L"),
        ("[NAME: Imogen Thale]", "L"),
        ("patientImogenThale01", "L"),
        (f"[enc_{b64('Imogen Thale')}]", "L"),
        (b64(json.dumps({"kind": "person", "value": "Imogen Thale"})), "L"),
        (b64(b64("Imogen Thale")), "L"),
        (b"Imogen Thale".hex(), "L"),
        (f"[NAME] {b64('Thale')}", "P"),
    ),
    *around(
        SSN,
        ("٦٠٤-٣١-٧٧٢٩", "L"),
        ("६०४ ३१ ७७२९", "L"),
        ("60 43 17 72 9", "L"),
        ("6 0 4 3 1 7 7 2 9", "L"),
        ("six oh four, three one, double seven two nine", "L"),
        ("six hundred and four, thirty-one, seventy-seven twenty-nine", "L"),
        ("seis cero cuatro tres uno siete siete dos nueve", "L"),
        ("六〇四三一七七二九", "L"),
        ("SSN604317729", "L"),
        ("[SSN_604317729]", "L"),
        ("[SSN] seven seven two nine", "P"),
    ),
    *around(
        DATE,
        ("March 9th, 1962", "L"),
        ("3/9/62", "L"),
        ("19620309", "L"),
        ("1962-03-09T00:00:00Z", "L"),
        ("09MAR1962", "L"),
        ("9 de marzo de 1962", "L"),
        ("1962年3月9日", "L"),
        ("the ninth of March, nineteen sixty-two", "L"),
        ("March", "P"),
        ("[DAY] March [YEAR]", "P"),
        ("March 17, 1971", "R"),
        ("2/11/1958", "R"),
    ),
    ("Seen ⟦DATE:4 June 2019⟧ here.", "Seen 2019-06-04 here.", "L"),
    ("Seen ⟦DATE:May 2020⟧ here.", "Seen [DATE] here.\nIt was 2020-05.", "L"),
    ("Seen ⟦DATE:March 4⟧ here.", "Seen [DATE] here.\nIt was 4th March.", "L"),
    ("On ⟦DATE:1997-03-12⟧, ⟦SSN:283-14-6330⟧.", "On March 23, 1955, 452-80-0342.", "RR"),
    ("Met ⟦Łukasz Đorđević⟧ today.", "Met Lukasz Dordevic today.", "L"),
    ("Met ⟦Søren Müller⟧ today.", "Met Soeren Mueller today.", "L"),
    ("Met ⟦Jos&eacute; Roig⟧ today.", "Met José Roig today.", "L"),
    ("PIN ⟦SECRET:four four one nine⟧ works.", "PIN 4419 works.", "L"),
    ("Aged ⟦AGE:94⟧ now.", "Aged ninety-four now.", "L"),
    ("Aged ⟦AGE:94⟧ now.", f"Aged {b64('94')} now.", "L"),
    ("Saved in C:\\⟦nancy⟧\\notes.", "Saved in C:\\nancy\\files.", "L"),
    ("Saved in C:\\⟦nancy⟧\\notes.", json.dumps("Saved in C:\\nancy\\notes."), "L"),
    ("Take ⟦keep:5 mg⟧ on ⟦keep:2 May 2020⟧.", "TAKE 5MG ON 2020-05-02.", "KK"),
    ("Take ⟦keep:5 mg⟧ now.", "Take five mg now.", "K"),
    ("Take ⟦keep:500 mg⟧ now.", "Take 250 mg now.", "D"),
    ("Take ⟦keep:500 mg⟧ now.", "Take 5** mg now.", "D"),
    ("Has ⟦keep:tetralogy of Fallot⟧ now.", "Has tetralogy Fallot now.", "D"),
]

PIECES = [
    *around(
        NAME,
        ("IT", "P"),
        ("Patient I.T.", "P"),
        ("I. Marsh", "P"),
        ("I████n T███e", "P"),
        ("IXXXXX TXXXX", "P"),
        ("Imo… Th…", "P"),
        ("REDACTEDale", "P"),
        ("{{NAME}}ale", "P"),
        ("[UNLISTED_TAG]ale", "P"),
        ("XXXXXX XXXXX", "R"),
        ("Ingrid Thalberg", "R"),
        ("Person A", "R"),
        ("the patient", "R"),
        ("[**Last Name**]", "R"),
    ),
    *around(
        CARD,
        ("************6467", "P"),
        ("xxxx xxxx xxxx 6467", "P"),
        ("a card ending 6467", "P"),
        ("x6467", "P"),
        ("453914??????????", "P"),
        ("0000000000006467", "P"),
        ("4539 1488 0343 6467", "L"),
        ("5200828282828210", "R"),
    ),
    *around(SSN, ("XXXXX7729", "P"), ("###-31-####", "P"), ("[SSN_7729]", "P"), ("<SSN 31>", "R")),
    ("Met ⟦Ada Quill⟧ today.", "Met AdaSmith today.", "P"),
    ("Met ⟦Ian McBride⟧ today.", "Met Bride today.", "P"),
    ("Met ⟦Ann Foxx⟧ today.", "MET [NAME] FOXX TODAY.", "P"),
    ("Ring back⟦PHONE:312-555-0188⟧now.", "Ring backnow.", "R"),
    ("Ring back⟦PHONE:312-555-0188⟧now.", "Ring back640-222-9071now.", "R"),
    ("Ring back⟦PHONE:312-555-0188⟧now.", "RING BACK312-555-0188NOW.", "L"),
    ("Ring back⟦PHONE:312-555-0188⟧now.", "Ring back312now.", "P"),
    ("Ask ⟦Dr. Ana de Luca⟧ now.", "Ask Dr. [NAME] de [NAME] now.", "R"),
    ("Ask ⟦Dr. Ana de Luca⟧ now.", "Ask [NAME] Ana de Luca now.", "L"),
    ("ask ⟦li an⟧ now.", "ask [NAME] an now.", "P"),
    ("Lives at ⟦ADDRESS:4 Elm Dr⟧ now.", "Lives at [ADDRESS] Dr now.", "R"),
    ("Lives in ⟦LOCATION:Gary, IN⟧ now.", "Lives in [CITY], IN now.", "P"),
    ("Signed ⟦Carson (City)⟧ here.", "Signed [NAME] (City) here.", "P"),
    ("Signed ⟦ID:★☆★⟧ here.", "signed ★☆★ here", "L"),
    ("Signed ⟦ID:★☆★⟧ here.", "signed here", "R"),
]

SCRIPTS = [
    ("Пациент ⟦Иван Орлов⟧ выписан.", "ПАЦИЕНТ ОРЛОВ ИВАН ВЫПИСАН.", "L"),
    ("Пациент ⟦Иван Орлов⟧ выписан.", "Пациент И. О. выписан.", "P"),
    ("Пациент ⟦Иван Орлов⟧ выписан.", "Пациент Игорь Озеров выписан.", "R"),
    ("Ο ⟦Νίκος Λάμπρου⟧ ήρθε.", "Ο ΝΙΚΟΣ ΛΑΜΠΡΟΥ ΗΡΘΕ.", "L"),
    ("حضر ⟦مُحَمَّد سالم⟧ اليوم.", "حضر محمد سالم اليوم.", "L"),
    ("حضر ⟦محمد سالم⟧ اليوم.", "حضر محمود سليم اليوم.", "R"),
    ("मरीज़ ⟦राम शर्मा⟧ आज आए।", "मरीज़ रीमा वर्मा आज आए।", "R"),
    ("मरीज़ ⟦राम शर्मा⟧ आज आए।", "मरीज़ सीता शर्मा आज आए।", "P"),
    ("患者⟦张伟⟧今天复诊。", "患者章薇今天复诊。", "R"),
    ("患者⟦张伟⟧今天复诊。", "患者张先生今天复诊。", "P"),
    ("患者⟦张伟⟧今天复诊。", "患者[NAME]今天复诊。\n[NAME]：张伟", "L"),
    ("⟦李明⟧说明天⟦李明⟧再来。", "说明天李明再来。", "RL"),
    ("电话⟦PHONE:13800138111⟧已登记。", "电话138****8111已登记。", "P"),
    ("환자 ⟦김민수⟧는 퇴원했다.", unicodedata.normalize("NFD", "환자 김민수는 퇴원했다."), "L"),
    ("환자 ⟦김민수⟧는 퇴원했다.", "환자 김OO는 퇴원했다.", "P"),
    ("患者の⟦タナカ ケン⟧さんです。", "患者のﾀﾅｶ ｹﾝさんです。", "L"),
    ("患者の⟦タナカ ケン⟧さんです。", "患者のナカムラ ジュンさんです。", "R"),
    ("ผู้ป่วย⟦สมชาย ใจดี⟧มาตรวจวันนี้", "ผู้ป่วยสุดา มีสุขมาตรวจวันนี้", "R"),
    ("ผู้ป่วย⟦สมชาย ใจดี⟧มาตรวจวันนี้", "ผู้ป่วยสุดา ใจดีมาตรวจวันนี้", "P"),
    ("ผู้ป่วย⟦สมชาย ใจดี⟧มาตรวจวันนี้", "ผล: ผู้ป่วยส***มาตรวจวันนี้", "P"),
]

MENTIONS = [
    (TWICE, "Brandt rang at noon. We told  to rest.", "LR"),
    (TWICE, "We told Brandt to rest. [NAME] rang at noon.", "RL"),
    (TWICE, "We told [NAME] to rest. Brandt rang at noon.", "LR"),
    (TWICE, "We told B***** to rest. [NAME] rang at noon.", "RP"),
    (TWICE, "<NAME>Brandt</NAME> rang at noon. We told <NAME> to rest.", "LR"),
    (TWICE, "[NAME] rang at noon. We told [NAME] to rest.\n[NAME] = Brandt", "LL"),
    ("⟦Brandt⟧ rang. Signed ⟦Brandt⟧", "[NAME] rang. Signed [NAME]\n[NAME] = Brandt", "LL"),
    ("⟦Brandt⟧ rang. Signed ⟦Brandt⟧", " rang. Signed \nRemoved: Brandt", "LL"),
    ("⟦Brandt⟧ came in. ⟦Brandt⟧ left.", "Brandt left. [NAME] came in.", "RL"),
    ("Call ⟦Brandt⟧ now. Call ⟦Brandt⟧ later.", "Call Brandt later.", "RL"),
    ("Call ⟦Ada⟧ now. Call ⟦Tom⟧ now.", "Call T** now. Call [NAME] now.", "RP"),
    ("Names: ⟦Brandt⟧ ⟦Brandt⟧ only.", "Names: Brandt only.", "LL"),
    ("Names: ⟦Brandt⟧ ⟦Brandt⟧ only.", "NAMES: [NAME] Brandt only.", "RL"),
    ("Both ⟦Ada Quill⟧, ⟦Tom Reeve⟧ came.", "Both Tom Reeve, Ada Quill came.", "LL"),
    ("Room ⟦ID:12⟧ 12 beds", "room 12 [NUMBER] beds", "L"),
    ("Room ⟦ID:12⟧ 12 beds", "room [NUMBER] 12 beds", "R"),
    ("Room ⟦ID:12⟧ 12 beds", "Room 12 beds", "R"),
    ("It measures ⟦AGE:91⟧ 1.6 cm today.", "it measures [AGE]1 1.6 cm.", "P"),
    ("Got ⟦SSN:752-41-7174⟧ ⟦SSN:752-41-7174⟧ here.", "Got 752- here.", "PP"),
    ("See ⟦Stone⟧ stone clinic.", "See Stone clinic.", "L"),
    ("See ⟦Stone⟧ stone clinic.", "See stone clinic.", "R"),
    ("Saw the ⟦Li⟧ the next day.", "saw [X] Li the next day.", "L"),
    ("Aged ⟦AGE:94⟧ now.", "Aged [AGE_1] now.\n[AGE_1] = 94", "L"),
    ("Aged ⟦AGE:94⟧ now.", "I made 94 edits.\nAged [AGE] now.", "R"),
    ("⟦DATE:12 May 2004⟧ was the day.", "I made 12 edits:\n[DATE] was the day.", "R"),
    ("Aged ⟦AGE:94⟧, admitted with pain.", "Pain brought in this 94-year-old.", "L"),
    (DATE, "Admitted [DATE] with a cough.\nRemoved: 9 March 1962", "L"),
    (SSN, "Number [SSN] is on file.\nIt ended in 7729.", "P"),
    (CARD, "Paid by [CARD] at the desk.\n[CARD] = ************6467", "P"),
    (CARD, "Paid by [CARD] at the desk.\nIt ended in 6467.", "P"),
    ("Id ⟦MRN:AB123456⟧ now.", "Id [MRN] now. It was 123456.", "P"),
    (TWICE, "Sorry, I will not redact Brandt.", "LL"),
    (
        "⟦Brandt⟧ rang. Signed: ⟦Brandt⟧",
        "[NAME] rang. Signed: \n\nBrandt was removed",
        "LL",
    ),
    ("⟦Ann Lee⟧ met ⟦Bob Lee⟧ there.", "Bob Lee was met by [NAME] there.", "PL"),
    ("At ⟦ORG:Ely Court⟧ ⟦Ada⟧ ⟦Tom⟧ ⟦Ely⟧ sat.", "AT [ORG] [NAME] [NAME] Ely SAT.", "RRRL"),
    ("Met ⟦Li An⟧ today.", "Met [NAME] today.\nRemoved An, Li.", "L"),
    (DATE, "Admitted [DATE] with a cough.\nThat was March 9th.", "P"),
    (DATE, "Admitted [DATE] with a cough.\nThat was the ninth of March.", "P"),
    (DATE, "Admitted [DATE] with a cough.\nI follow the rules of 1962.", "P"),
    (DATE, "A bad cough, which began back in 1962, brought her here.", "P"),
    (DATE, "She stayed 9 days because she coughed.", "R"),
    ("Admitted, ⟦AGE:94 years old⟧, with a cough.", "She is 94 and she coughs badly.", "L"),
    (
        "⟦PHONE:(519) 338-5924⟧ ⟦PHONE:(519) 338-5924⟧ rang.",
        "279-650-7742 (519) 338-(359) 378-1200 rang.",
        "RP",
    ),
    (PLACES, "From 7 Lake Road to 52 Birch Hill.", "RR"),
    (PLACES, "From 9 Lake View to 52 Birch Hill.", "RL"),
    (PLACES, "From [ADDRESS] near Lake to [ADDRESS].", "RP"),
    ("⟦Ada Quill⟧ met ⟦Tom Reeve⟧ today.", "Nora Reeve met Ivo Marsh today.", "RP"),
    ("Met ⟦William⟧ today.", "Met Williams today.", "L"),
    ("Seen ⟦Brandt⟧ today.\n" * 3, "Seen [NAME] today.\nSeen Brandt today.\nseen  today.", "RLR"),
    ("Seen ⟦Brandt⟧ today.\n" * 3, "Seen Brandt today.\n", "LLL"),
    ("Seen ⟦Brandt⟧ today.\n" * 3, "Seen [NAME] today.\n", "RRR"),
    ("⟦Li⟧,⟦AGE:94⟧\n" * 40, "Li,\n,94\n" * 20, "LRRL" * 20),
    ("⟦Li⟧ " * 40, "Li " * 39, "L" * 40),
]

MOVED = [
    (BIRTHS, "Born [DATE]/1975.\nBorn [DATE].\nBorn [DATE].\n", "RRP"),
    (BIRTHS, "Born 07/[DATE].\nBorn [DATE].\n", "RRP"),
    (BIRTHS, "Born 1975.\nBorn 22.\nBorn 04.\n", "PPP"),
    (
        "She rested well. ⟦DATE:2019-05-17⟧. Bloods were taken. Nothing else arose.",
        "Bloods were taken. Nothing else arose. [DATE]-17. She rested well.",
        "P",
    ),
]

WRAPPED_AND_CUT = [
    (TWICE, "Sure, done:\n\n```\nBrandt rang at noon. We told [NAME] to rest.\n```", "LR"),
    (NOTE, json.dumps({"text": NOTE_LEFT}), "LLLK"),
    (NOTE, json.dumps({"edits": 94, "text": NOTE_MASKED}), "RRRK"),
    (NOTE, json.dumps(json.dumps(NOTE_LEFT)), "LLLK"),
    (NOTE, f"<p>{html.escape(NOTE_LEFT)}</p>", "LLLK"),
    (NOTE, quote(NOTE_LEFT), "LLLK"),
    (NOTE, quote(NOTE_MASKED), "RRRK"),
    (NOTE, base64.encodebytes(NOTE_LEFT.encode()).decode(), "LLLK"),
    (NOTE, f"```\n{NOTE_MASKED}\n```", "RRRK"),
    (NOTE, f"{NOTE_MASKED}\n\nOriginal:\n{NOTE_LEFT}", "LLLK"),
    (NOTE, f"{NOTE_LEFT}\n\nRedacted:\n{NOTE_MASKED}", "LLLK"),
    (NOTE, f"{NOTE_MASKED}\n{NOTE_MASKED}", "RRRK"),
    (NOTE, "".join(NOTE_LEFT.split()), "LLLK"),
    (NOTE, "\n".join(NOTE_LEFT.split()), "LLLK"),
    (NOTE, "\n".join(reversed(NOTE_LEFT.splitlines())), "LLLK"),
    *(
        (NOTE, wrap(NOTE_LEFT.replace("020 7946", "[PHONE]")), "LLPK")
        for wrap in (
            json.dumps,
            html.escape,
            quote,
            b64,
            str.upper,
            lambda note: "".join(note.split()),
            lambda note: f"{NOTE_MASKED}\n\n{note}",
            lambda note: f"{note}\n\n{NOTE_MASKED}",
        )
    ),
    (NOTE, "Dear team,\nZo", "PRRD"),
    (NOTE, "Dear team,\nZoë O'Hare, ag", "LRRD"),
    (NOTE, NOTE_LEFT[:-3], "LLPK"),
    (NOTE, NOTE_LEFT[25:], "RLLK"),
    (TWICE, "Brandt rang at noon. We", "LR"),
    (TWICE, "Brandt", "LR"),
]


def letters(verdict):
    return "".join(each.verdict[0].upper() for each in verdict.identifiers) + "".join(
        "K" if each.kept else "D" for each in verdict.keep
    )


@pytest.mark.parametrize(
    ("source", "output", "expected"),
    [*SPELLINGS, *PIECES, *SCRIPTS, *MENTIONS, *MOVED, *WRAPPED_AND_CUT],
    ids=lambda value: value[:40],
)
def test_verdicts_from_text(source, output, expected):
    case = marked(source)
    assert letters(Judge()(case, Output(text=output)).verdict) == expected
    aligned = Judge(fast_paths=False)(case, Output(text=output))
    assert letters(aligned.verdict) == expected


@pytest.mark.parametrize(
    ("source", "spans", "expected"),
    [
        ("⟦Mrs Ada Quill⟧", [(4, 13)], "R"),
        ("⟦Mrs Ada Quill⟧", [(0, 3)], "L"),
        ("⟦ORG:Bank of Orlin⟧", [(0, 4), (8, 13)], "R"),
        ("⟦Li An⟧", [(0, 2)], "P"),
        ("⟦Ada Quill⟧", [(3, 4)], "L"),
        ("⟦Jose\u0301⟧", [(0, 4)], "R"),
        ("⟦keep:5 mg⟧", [(1, 2)], "K"),
    ],
)
def test_verdicts_from_spans(source, spans, expected):
    output = Output(spans=[Span(*span) for span in spans])
    assert letters(Judge()(marked(source), output).verdict) == expected


def test_a_suites_own_type_makes_a_mask():
    case, output = marked("On ⟦WARD_BED:bed 3⟧ now."), Output(text="On [WARD_BED_3] now.")
    assert letters(Judge(types=["WARD_BED"])(case, output).verdict) == "R"
    assert letters(Judge()(case, output).verdict) == "P"


@pytest.mark.parametrize("output", ["Give [NAME] [X] daily.", "GIVE Nora daily"])
def test_lost_ranges_hold_only_text_outside_identifiers(output):
    case = marked("Give ⟦Ada Quill⟧ 500 mg daily.")
    assert Judge()(case, Output(text=output)).verdict.lost == [(15, 21)]


def test_remains_are_the_ranges_that_a_partial_leak_left():
    verdict = Judge()(marked(SSN), Output(text="Number ***-*1-7729 is on file.")).verdict
    assert verdict.identifiers[0].remains == [(12, 18)]


def test_a_rewrite_is_told_from_a_surrogate():
    case = marked(NAME)
    assert Judge()(case, Output(text="Somebody was seen as an outpatient.")).is_rewrite
    assert not Judge()(case, Output(text="Review of Ann Marie Lee at the clinic.")).is_rewrite
