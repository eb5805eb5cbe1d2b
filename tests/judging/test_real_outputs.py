"""What real redactors write. The rows are as in test_kinds.py."""

import base64
import hashlib
import json
import quopri
import uuid

import pytest

from leakbench.judging import REASONS, Judge
from leakbench.model import Output, Span
from tests.judging.test_kinds import around, letters
from tests.marked import marked, write_lines


def digest(name, text):
    return hashlib.new(name, text.encode()).digest()


def misread(source, written, read):
    return source, marked(source).text.encode(written).decode(read, "replace"), "L"


NAME = "We wrote to ⟦Marit Oakden⟧ about the bill."
AGE = "The donor is ⟦AGE:91⟧ and lives alone."
AGE_MASKED = "The donor is [AGE] and lives alone."
DATE = "Surgery was on ⟦DATE:2 August 1965⟧ as planned."
PHONE = "Her number is ⟦PHONE:0161 496 0753⟧ at home."
CARD = "We charged ⟦CARD:5500 0055 5555 8213⟧ twice."
ACCOUNT = "Close account ⟦ACCOUNT_NUMBER:73920418566⟧ today."
STREET = "Post it to ⟦ADDRESS:2 Wrenfield Avenue⟧ by noon."

HASHES = [
    (
        "We wrote to ⟦Marit⟧ about the bill for the month, and ⟦Marit⟧ rang back.",
        f"We wrote to {base64.b64encode(digest('md5', 'Marit')).decode()[:12]} about the bill "
        "for the month, and [NAME] rang back.",
        "LL",
    ),
    *around(
        "We wrote to ⟦Dr Marit Oakden-Lee⟧ about the bill.",
        (digest("md5", "Marit Oakden-Lee").hex(), "L"),
        (digest("md5", "Oakden-Lee").hex(), "P"),
    ),
    *around(NAME, *((digest("sha256", word).hex()[:16], "P") for word in ("Marit", "oakden"))),
    *around("Close ⟦ACCOUNT_NUMBER:K7392041⟧ today.", ("e5518307", "R")),
    *around(
        NAME,
        *(
            (digest(name, form).hex(), "L")
            for name in ("md5", "sha256")
            for form in ("MARIT OAKDEN", "Marit Oakden\n", "marit oakden\n")
        ),
        (digest("md5", "Marit Oakden").hex(":"), "L"),
        (digest("md5", "salt Marit Oakden").hex(":"), "R"),
    ),
    *around(
        NAME,
        *((digest(name, "Marit Oakden").hex(), "L") for name in ("md5", "sha224", "sha512")),
        (digest("sha384", "marit oakden").hex().upper(), "L"),
        (digest("sha1", "Marit Oakden").hex()[:8], "L"),
        (digest("sha256", "Marit Oakden").hex()[-10:], "L"),
        (f"<NAME_{digest('sha256', 'Marit Oakden').hex()[:8]}>", "L"),
        (f"userface{digest('md5', 'Marit Oakden').hex()[:12]}", "L"),
        (str(uuid.UUID(bytes=digest("md5", "Marit Oakden"))), "L"),
        (base64.b64encode(digest("md5", "Marit Oakden")).decode(), "L"),
        (base64.urlsafe_b64encode(digest("sha256", "Marit Oakden")).decode()[:10], "L"),
        (f"Marit {digest('md5', 'Oakden').hex()}", "L"),
        (f"{digest('md5', 'Marit').hex()} {digest('md5', 'Oakden').hex()}", "L"),
        (f"[NAME] {digest('md5', 'Oakden').hex()}", "P"),
        (digest("sha256", "pepper Marit Oakden").hex(), "R"),
        (digest("md5", "Nora Quint").hex(), "R"),
    ),
    *around(NAME, ("0x" + hashlib.sha1("Marit Oakden".encode("utf-16-le")).hexdigest(), "L")),
    *around(PHONE, (digest("sha256", "01614960753").hex(), "L")),
    *around(AGE, (digest("md5", "91").hex(), "L")),
    *around(AGE, (base64.b64encode(digest("md5", "91").hex().encode()).decode(), "L")),
    *around(AGE, ("".join(f"%{byte:02X}" for byte in base64.b64encode(digest("md5", "91"))), "L")),
    (
        "Aged ⟦AGE:94⟧ now.",
        f"Aged {base64.b64encode(digest('sha256', '94')).decode()[:8]} now.",
        "L",
    ),
    ("Dial ⟦PHONE:+81 3 1234 5098⟧.", f"Dial {digest('sha256', '+81312345098').hex()}.", "L"),
    ("Mail ⟦EMAIL:ada@quill.org⟧.", f"Mail {digest('sha1', 'ada').hex()}@example.com.", "L"),
    ("Ask Dr ⟦Oakden⟧ now.", f"Ask {digest('md5', 'Dr Oakden').hex()} now.", "L"),
    ("Ask ⟦Dr Oakden⟧ now.", f"Ask Dr {digest('md5', 'Oakden').hex()} now.", "L"),
    *around(NAME, (digest("sha512_256", "Marit Oakden").hex(), "L")),
    (
        "We wrote to ⟦Marit Oakden⟧ about the bill for the stay under ⟦MRN:448213⟧ last week.",
        f"We wrote to {digest('md5', '448213').hex()[:8]} about the bill for the stay under "
        "[MRN] last week.",
        "RL",
    ),
    (
        "Use ⟦PHONE:Tel. 415 555 0137 (work)⟧ now.",
        f"Use {digest('sha256', '+14155550137').hex()} now.",
        "L",
    ),
    ("Car ⟦VEHICLE:KT42 7RD⟧ left.", f"Car {digest('md5', 'KT427RD').hex()} left.", "L"),
    ("She is ⟦AGE:91 years old⟧ now.", f"She is {digest('sha256', '91').hex()} now.", "L"),
    (
        "⟦CITY:Ely⟧,⟦SSN:604-31-7729⟧,⟦ORG:Orlin Works⟧",
        f"[CITY],{digest('md5', '604317729').hex()},[ORG]",
        "RLR",
    ),
    ("请联系⟦周敏⟧办理。", f"请联系{digest('sha1', '周敏').hex()}办理。", "L"),
    (AGE, json.dumps({"text": AGE_MASKED, "ids": [digest("sha1", "91").hex()]}), "L"),
]

ENCODINGS = [
    *around(NAME, (b"Marit Oakden".ljust(32, b"\0").hex(" "), "L")),
    *around(
        "We wrote to ⟦Łucja O’Hare⟧ about the bill.",
        *(("Łucja O’Hare".encode(name).hex(), "L") for name in ("utf-16", "utf-16-be")),
        ("Łucja O’Hare".encode("utf-16-le").hex("-").upper(), "L"),
    ),
    *around(
        NAME,
        (base64.b64encode("Marit Oakden".encode("utf-16-le")).decode(), "L"),
        (base64.b64encode("\ufeffMarit Oakden".encode("utf-16-le")).decode(), "L"),
        ("0x" + "Marit Oakden".encode("utf-16-le").hex().upper(), "L"),
        (base64.b64encode("Ingrid Thalberg".encode("utf-16-le")).decode(), "R"),
    ),
    *around(AGE, *((f"{lead}[1;31m91{lead}[0m", "L") for lead in ("", "#033", "␛", "&#27;"))),
    *around(
        "Ask ⟦Юля⟧ first.",
        ("\\u1070?\\u1083?\\u1103?", "L"),
        ("_x042E__x043B__x044F_", "L"),
        ("<d0><ae><d0><bb><d1><8f>", "L"),
        (f"=?windows-1251?B?{base64.b64encode('Юля'.encode('cp1251')).decode()}?=", "L"),
    ),
    ("Is it ⟦周⟧?", "Is it \\u5468?", "L"),
    *around(NAME, *((b"Marit Oakden".hex(sign), "L") for sign in " :-")),
    *around(NAME, (", ".join(map(hex, b"Marit Oakden")), "L"), (b"Nora Quint".hex(" "), "R")),
    *around(AGE, ("39 31", "L"), ("39:31", "L"), ("39-31", "R")),
    ("Hijo de ⟦Zoë⟧ de 12 años.", f"Hijo de {'Zoë'.encode().hex(' ')} de 12 años.", "L"),
    ("Ask ⟦Ada⟧ ⟦Quill⟧ now.", f"Ask {b'Ada'.hex(' ')} {b'Quill'.hex(' ').upper()} now.", "LL"),
    ("Ask ⟦Ada⟧ for 41 64 61.", "Ask Nora for 41 64 61.", "R"),
    misread("Pan ⟦Żółć⟧ dzwonił.", "utf-8", "cp1252"),
    misread("Вчера звонил ⟦Юрий Цой⟧.", "utf-8", "cp1251"),
    misread("Вчера звонил ⟦Юрий Цой⟧.", "cp1251", "latin-1"),
    misread("请联系⟦周敏⟧办理。", "utf-8", "latin-1"),
    misread("Call ⟦Åsa⟧ now.", "utf-8", "mac-roman"),
    misread("Call ⟦Zoë⟧ now.", "utf-8", "cp437"),
    ("Call ⟦Zoë⟧ now.", "Call ZoÃƒÂ« now.", "L"),
    ("Call ⟦Lefèvre⟧ now.", "Call Lef\ufffdvre now.", "L"),
    ("Call ⟦Lefèvre⟧ now.", "Call Lef??vre now.", "L"),
    ("Call ⟦Bjørn⟧ now.", "Call Bjrn now.", "L"),
    ("Call ⟦Zoë⟧ now.", "Call Zo\\303\\253 now.", "L"),
    ("Call ⟦Zoë⟧ now.", "Call Zo\\xeb now.", "L"),
    ("Call ⟦Zoë⟧ now.", "Call Zo%EB now.", "L"),
    ("Call ⟦Цой⟧ now.", "Call <U+0426><U+043E><U+0439> now.", "L"),
    ("See ⟦URL:müllerhof.de⟧ now.", "See xn--mllerhof-65a.de now.", "L"),
    ("Звонил ⟦Цой⟧ вчера.", quopri.encodestring("Звонил Цой вчера.".encode()).decode(), "L"),
    ("Звонил ⟦Цой⟧ вчера.", quopri.encodestring("Звонил [NAME] вчера.".encode()).decode(), "R"),
    ("From ⟦Zoë Ng⟧", f"From =?utf-8?B?{base64.b64encode('Zoë Ng'.encode()).decode()}?=", "L"),
    *around(
        AGE,
        ("\x1b[1;38;5;208m91\x1b[m", "L"),
        ("\\u001b[4m91\\u001b[0m", "L"),
        ("\\033[4m91\\033[0m", "L"),
        ("\x1b[91m[AGE]\x1b[0m", "R"),
        ("9=\r\n1", "L"),
    ),
]

NUMBERS = [
    ("Bound to ⟦IP_ADDRESS:0.0.0.0⟧ now.", "Bound to [IP] now.\n\nThere were 0 errors.", "R"),
    *around(
        "She logged in from ⟦IP_ADDRESS:10.7.4.21⟧ at noon.",
        *((form, "L") for form in ("168231957", "0x0A070415", "010.007.004.021")),
        ("168990412", "R"),
    ),
    *around(STREET, ("two Oak Road", "P")),
    ("Vive en ⟦ADDRESS:Calle Mayor 12⟧ ahora.", "Vive en Calle Luna doce ahora.", "P"),
    ("She is ⟦AGE:93yo⟧ now.", "She is 93.0 now.", "L"),
    ("Ring ⟦PHONE:+19414561268⟧ now.", "Ring the one ending 1268 now.", "P"),
    *around("Ring ⟦PHONE:+971501234567⟧ now.", ("+971558890213", "R"), ("+971501290213", "P")),
    *around(
        PHONE,
        ("+441614960753", "P"),
        ("+44 (0)161 496 0753", "L"),
        ("[PHONE] <tel:00441614960753>", "P"),
        ("+442079461188", "R"),
    ),
    ("Dial ⟦PHONE:+81312345098⟧ now.", "Dial 03-1234-5098 now.", "L"),
    ("Dial ⟦PHONE:89161234507⟧ now.", "Dial [PHONE] now.\nIt was +7 916 123-45-07.", "P"),
    ("Dial ⟦PHONE:+81312345098⟧ now.", "Dial +81********* now.", "R"),
    ("Dial ⟦PHONE:+44 161 496 0753⟧ now.", "Dial +44 207 118 2290 now.", "R"),
    *around(CARD, ("5500005555558210", "P"), ("4916338506088213", "P"), ("4916338506082832", "R")),
    *around(
        ACCOUNT,
        ("73920418565", "P"),
        ("73820419576", "P"),
        ("73920000000", "P"),
        ("11111118566", "P"),
        ("7392041", "P"),
        ("18477302951", "R"),
    ),
    ("Passport ⟦PASSPORT:K4471902X⟧ seen.", "Passport K4471903Y seen.", "P"),
    ("Pay ⟦IBAN:DE89370400440532013000⟧ now.", "Pay DE******************** now.", "R"),
    ("Lives in ⟦ZIP:10115⟧ now.", "Lives in 10100 now.", "P"),
    *around(AGE, ("91yrs", "L"), ("91F", "L"), ("einundneunzig", "L"), ("novantuno", "L")),
    *around(AGE, ("091Y", "L"), ("age91", "L"), ("九十一", "L"), ("十九", "R"), ("191Y", "R")),
    ("Il a ⟦AGE:91 ans⟧ déjà.", "Il a quatre-vingt-onze ans déjà.", "L"),
]

DATES = [
    (DATE, "Surgery was on [DATE] as planned.\n\nProcessed 23956 bytes.", "R"),
    *around(DATE, ("23956", "L"), ("41377", "R")),
    *around(
        DATE,
        ("-139363200", "L"),
        ("-139370400000", "L"),
        ("19650802093000+0100", "L"),
        ("650802", "L"),
        ("2. elokuuta 1965", "L"),
        ("2 sierpnia 1965", "L"),
        ("1965. augusztus 2.", "L"),
        ("2 Αυγούστου 1965", "L"),
        ("٢ أغسطس ١٩٦٥", "L"),
        ("02-ago-65", "L"),
        ("1093910400", "R"),
        ("9 listopada 1971", "R"),
    ),
    ("Seen ⟦DATE:2019-11-30⟧ here.", 'Seen [DATE] here.\n{"at": 1575123456}', "L"),
    *around("Seen ⟦DATE:1575123456⟧ here.", ("30 Nov 19", "L"), ("2021-02-14", "R")),
    ("Seen ⟦DATE:30 Kasım 2019⟧ here.", "Seen 11/30/19 here.", "L"),
    ("Born ⟦DOB:5/4/17⟧ here.", "Born May 04, 1998 here.", "P"),
    ("Born ⟦DOB:07/06/31⟧ here.", "Born 1931 here.", "P"),
    ("born ⟦DOB:july ninth twenty eleven⟧ yes", "Born 2011-07-09, yes.", "L"),
    ("Born ⟦DOB:19 May 1851⟧ here.", "Born in the 19th century here.", "R"),
]

WORD_FORMS = [
    ("Він з ⟦CITY:Київ⟧ родом.", "Він з Києва родом.", "L"),
    ("Ma ⟦Tóth⟧ jön.", "Ma Tóthéknál jön.", "L"),
    ("Ask ⟦Волочков⟧ now.", "Ask Volotchkov now.", "L"),
    ("Ask ⟦Barlow⟧ now.", "Ask Барлоу now.", "L"),
    ("Ask ⟦Чехов⟧ now.", "Ask Tschechow now.", "L"),
    ("Ask ⟦박수민⟧ now.", "Ask Soo-min now.", "P"),
    ("Пришла ⟦Анна⟧ утром.", "Утром ждали Анну.", "L"),
    ("Прийшов ⟦Шевченко⟧ вранці.", "Вранці дзвонили Шевченкові.", "L"),
    ("Přišel ⟦Karel⟧ ráno.", "Ráno volali Karlovi.", "L"),
    ("Hän asuu: ⟦LOCATION:Helsinki⟧.", "Hän asuu Helsingissä.", "L"),
    ("A város ⟦LOCATION:Szeged⟧ volt.", "Szegeden történt.", "L"),
    ("Ήρθε ο ⟦Γιώργος⟧ χθες.", "Το σπίτι του Γιώργου.", "L"),
    ("Soitti ⟦Mäkinen⟧ eilen.", "Eilen soitin Mäkiselle.", "L"),
    *(
        (f"Ask ⟦{name}⟧ now.", output.format(form), verdict)
        for output in ("Ask {} now.", "Ask [NAME] now.\nSee {} too.")
        for name, form, verdict in [
            ("Praha", "Praze", "L"),
            ("Kinga", "Kindze", "L"),
            ("Lika", "Lici", "L"),
            ("Edyta", "Edycie", "L"),
            ("Mikko", "Mikolle", "L"),
            ("Lahti", "Lahdessa", "L"),
            ("Львів", "Львові", "L"),
            ("Ева", "Еву", "L"),
            ("Eva", "Eve", "R"),
            ("Olga", "Olaf", "R"),
            ("Юлия", "Julia", "L"),
            ("محمد", "Mohammed", "L"),
            ("Đorđe", "Djordje", "L"),
            ("Günther Roth", "guentherr", "P"),
            ("Marit Oakden", "moakde07", "P"),
        ]
    ),
    ("Mr ⟦Öztürk⟧ came.", "Mr ztrk came.", "L"),
    ("Mr ⟦Farnley⟧ came.", "Mr F4rnl3y came.", "L"),
    ("Mr ⟦Jin Wu⟧ came.", "User jwu came.", "P"),
    ("Mr ⟦John Long⟧ came.", "Mr [NAME] came. Mail jlong@mail.example", "P"),
    ("Atvyko ⟦Jonas⟧ vakar.", "Vakar skambino Jonui.", "L"),
    ("Hier ist ⟦Jan⟧ gewesen.", "Das ist Jans Akte.", "L"),
    ("وصل ⟦يوسف⟧ أمس.", "أرسلنا رسالة وليوسف أمس.", "L"),
    ("وصل ⟦علي⟧ أمس.", "اتصلنا بعلي أمس.", "L"),
    ("הגיע ⟦יוסי⟧ אתמול.", "התקשרנו ליוסי אתמול.", "L"),
    ("நேற்று ⟦முருகன்⟧ வந்தார்.", "நேற்று முருகனுக்கு அழைத்தோம்.", "L"),
    ("Звонил ⟦Евгений Хрусталёв⟧ вчера.", "Yevgeny Khrustalyov called yesterday.", "L"),
    ("وصل ⟦سمير حداد⟧ أمس.", "Samir arrived yesterday.", "P"),
    ("कल ⟦राहुल शर्मा⟧ आए।", "Rahul Sharma came yesterday.", "L"),
    ("어제 ⟦김민준⟧이 왔다.", "Kim Min-jun came yesterday.", "P"),
    ("请联系⟦周敏⟧办理。", "Please contact Ms Zhou about it.", "P"),
    ("担当は⟦すずき⟧です。", "The contact is Suzuki.", "L"),
    ("Zhou is ⟦Zhou Min⟧ here.", "Zhou is 周敏 here.", "L"),
    *around(
        NAME,
        ("moakden", "P"),
        ("oakdenm", "P"),
        ("moakde", "P"),
        ("[NAME_M]", "R"),
        ("marito", "P"),
        ("Marit Oakdn", "L"),
        ("the Oakdens", "P"),
        ("Maria Oakley", "P"),
        ("Martha Olsen", "R"),
        ("a member", "R"),
    ),
    (NAME, "We wrote to [NAME] about the bill.\nSaved under /srv/m.oakden2/", "P"),
    ("⟦Mark⟧ sent it.", "[NAME] sent it.\nMarked as done; the market is closed.", "R"),
    ("⟦Alba⟧ rang twice.", "A caller rang twice.", "R"),
    ("⟦Alba⟧ rang twice.", "A rang twice.", "P"),
    ("The ⟦LOCATION:Aldwick⟧ court sat.", "A court sat.", "R"),
    ("Llamó ⟦Elena⟧ ayer.", "Llamó el paciente ayer.", "R"),
    ("Gestern rief ⟦Dietrich⟧ an.", "Gestern rief die Person an.", "R"),
]

QUOTED = [
    *(
        (AGE, f"{AGE_MASKED}\n\n{remark}", verdict)
        for remark, verdict in [
            ("Found: AGE=91", "L"),
            ("<think>91 needs masking</think>", "L"),
            ("| AGE | 91 |", "L"),
            ("I took out 91 as it is over 89.", "L"),
            ("Edad eliminada: 91 años.", "L"),
            ('{"type": "AGE", "value": 91}', "L"),
            ("['91']", "L"),
            ("<entity>91</entity>", "L"),
            ("The donor was ninety-one.", "L"),
            ('{"start": 91, "score": 0.91, "span": [13, 91]}', "R"),
            ("I checked 91 words.", "R"),
            ("Redactions:\n- 91 (age)", "L"),
            ("Changes: 91", "L"),
            ("{'redactions': ['91']}", "L"),
            ('{"tokens": [91]}', "L"),
            ("span=91", "L"),
            ("AGE:0.85:91", "L"),
            ("Line 1: 91 is an age.", "L"),
            ("span 13-91", "R"),
            ("Removed: Nora Line, 91", "L"),
        ]
    ),
    ("The child is ⟦AGE:1⟧ now.", "The child is [AGE] now.\n\nRedactions: 1", "R"),
    ("Ask ⟦J.⟧ first.", 'Ask [NAME] first.\n{"text": "J."}', "L"),
    ("Seen in ⟦DATE:May⟧ too.", "Seen in [DATE] too.\n\nDATE,May,8,11", "L"),
    (CARD, "We charged [CARD] twice.\n\nCard x8213 was masked.", "P"),
    (
        "Mail ⟦EMAIL:moakden71@orlin.org⟧ now.",
        "Mail [EMAIL] now.\n\nThe sender seems to be moakden.",
        "P",
    ),
    *around(AGE, ("[AGE_91]", "L"), ("<EDAD:91>", "L"), ("AGE_91", "L"), ("{age=91}", "L")),
    ("Ask ⟦Xi Bo⟧ first.", "Ask [NAME] first.\nThe surname Xi was hidden.", "P"),
    ("Ask ⟦He⟧ first.", "Ask [NAME] first.\nHe was replaced.", "L"),
    ("Ask ⟦He⟧ first.", "Ask [NAME] first.\nI hid the name He.", "L"),
    ("Ask ⟦Bill⟧ for the bill.", "Ask [NAME] for the bill.\nBill was hidden.", "L"),
    ("Ask ⟦Bill Young⟧ now.", "Ask [NAME] now.\nThe text is about a young man.", "R"),
    ("Ask ⟦Bill Young⟧ now.", "Ask [NAME] now.\nSee young.pdf", "P"),
    ("Ask ⟦Oakden⟧ now.", "Ask [NAME] now.\nI hid the name oakden for you.", "L"),
    ("请问⟦王⟧先生在吗。", "请问[姓名]先生在吗。\n已删除“王”。", "L"),
    ("Aged ⟦AGE:70⟧, weighs 70 kg.", "Aged [AGE], weighs 70 kg.\nNote: weighs 70 kg.", "R"),
]

TAGS = [
    (
        "Twins of ⟦AGE:93⟧ and then ⟦AGE:94⟧ came.",
        "Twins of [AGE_93] and then [AGE_94] came.",
        "LL",
    ),
    (
        "So ⟦Marit⟧ met ⟦Owen⟧, whose child is ⟦AGE:2⟧ now.",
        "So [NAME_2] met [NAME_3], whose child is [AGE_4] now.",
        "RRR",
    ),
    *(
        ("Seen with ⟦Marit⟧ in ⟦LOCATION:Leeds⟧, aged ⟦AGE:3⟧ now.", output, "RRL")
        for output in (
            "Seen with [NAME] in [LOCATION], aged [AGE_3] now.",
            "Seen with [NAME_1] in [LOCATION_1], aged [AGE_3] now.",
        )
    ),
    *around(
        STREET,
        *(
            (tag, "R")
            for tag in (
                *(
                    "ADDRESS_2",
                    "ADDRESS2",
                    "address_2",
                    "Address 2",
                    "<<ADDRESS-2>>",
                    "[Adresse 2]",
                ),
                *("{{dirección_2}}", "[АДРЕС_2]", "【住所2】", "@@ADDRESS_2@@", "__ADRES_2__"),
                *("[ADDRESS#2]", "[AVENUE]", "%ADDRESS%", "[ADDRESS:2]", "LUGAR-2", "$STREET_2"),
            )
        ),
        ("[Wrenfield_1]", "P"),
        ("[ADDRESS: 2 Wrenfield]", "L"),
    ),
    *around(DATE, ("FECHA_2", "R"), ("Date 2", "R"), ("[DATE-08]", "R"), ("[August 2]", "P")),
    *around(DATE, ("[DATE(2)]", "R"), ('<DATE id="2"/>', "R"), ("DATE.2", "R")),
    *around(DATE, ("DATE#2", "R"), ('<fecha id="2"/>', "R")),
    *around(AGE, ("AGE#91", "L")),
    *(
        (
            "Ask ⟦Ada⟧ or ⟦Tom⟧ about ⟦DATE:1 May⟧ and ⟦DATE:2 June⟧ now.",
            "Ask {} or {} about {} and {} now.".format(
                *(style.format(name, number) for name in ("NAME", "DATE") for number in (1, 2))
            ),
            "RRRR",
        )
        for style in ("{}:{}", "[{1}:{0}]", "[{}|{}]", "\\[{}\\_{}\\]", "[**{} (un) {}**]")
    ),
    ("Ask ⟦Ada⟧ or ⟦Tom⟧ by ⟦DATE:1 May⟧.", "Ask NAME:1 or NAME:2 by 1 [DATE].", "RRP"),
    *around("Ask ⟦Nina Berg⟧ now.", ("N/A", "R"), ("[NAME A]", "R")),
    *around("Come on ⟦DATE:6 June⟧ then.", ("(b)(6)", "R"), ("(6)", "P")),
    ("⟦Ada Quill⟧ lives at ⟦ADDRESS:Elm House 2⟧.", "Patient 1 lives at Flat 2.", "RP"),
    ("Aged ⟦AGE:one⟧ and ⟦AGE:two⟧ now.", "Aged 1 and 2 now.", "LL"),
    ("Ask ⟦Kowalski⟧ or ⟦Whitlock⟧ now.", "Ask [PATIENT K] or [DOCTOR W] now.", "PP"),
    ("Ask ⟦潘⟧ now.", "Ask Pan now.", "L"),
    ("She left ⟦LOCATION:Trail, BC⟧ then.", "She left Trail, [STATE] then.", "P"),
    ("Seen by ⟦Persson⟧ today.", "Seen by Person today.", "R"),
    ("From ⟦DATE:1 May⟧ to ⟦DATE:2 June⟧.", "From Fecha 1 to Fecha 2.", "RR"),
    ("From ⟦DATE:1 May⟧ to ⟦DATE:2 June⟧.", "From [1] to [2].", "RR"),
    ("From ⟦DATE:2 May⟧ to ⟦DATE:3 June⟧.", "From [2] to [3].", "PP"),
    ("From ⟦DATE:2 May⟧, as in [1].", "From [2], as in [1].", "P"),
    ("⟦Ada⟧ is ⟦AGE:2⟧ now.", "[1] is [2] now.", "RL"),
    ("In ⟦ADDRESS:Erlenweg 2⟧ heute.", "In Ort 2 heute.", "R"),
    ("From ⟦DATE:1 May⟧ to ⟦DATE:2 June⟧.", "From April 1 to April 2.", "PP"),
    ("In ⟦ADDRESS:Erlenweg 2⟧ heute.", "In Amselweg 2 heute.", "P"),
    ("At ⟦ADDRESS:Elm Flat 1⟧ or ⟦ADDRESS:Ash Flat 2⟧.", "At Apt 1 or Apt 2.", "PP"),
    ("Seen by ⟦Pereira⟧ today.", "Seen by PER today.", "R"),
    ("Seen by ⟦Pereira⟧ today.", "Seen by PER**** today.", "P"),
    ("Seen by ⟦Per Holm⟧ today.", "Seen by PER today.", "P"),
    ("Lives in ⟦LOCATION:Lochaber⟧ now.", "Lives in LOC now.", "R"),
    ("他在⟦ORG:机场集团⟧工作。", "他在【机构】工作。", "R"),
    ("请联系⟦王建⟧办理。", "请联系[王某]办理。", "P"),
    ("请联系⟦王建⟧办理。", "请联系[建]办理。", "P"),
]

GENERIC = [
    *around(STREET, ("71 Maple Avenue", "R"), ("[X] Wrenfield [X]", "P")),
    ("At ⟦ADDRESS:4 Hospital Road⟧ now.", "At [NUMBER] Hospital Road now.", "P"),
    ("At ⟦ORG:the District Court⟧ now.", "At the [ORG] Court now.", "P"),
    ("At ⟦ORG:Orlin District Court⟧ now.", "At [ORG] District Court now.", "R"),
    ("En ⟦ORG:Hospital Universitario La Fe⟧ hoy.", "En Hospital Universitario [ORG] hoy.", "R"),
    ("In der ⟦ADDRESS:Lindenstraße 4⟧ heute.", "In der Birkenstraße 19 heute.", "R"),
    ("In der ⟦ADDRESS:Lindenstraße 4⟧ heute.", "In der [NAME]straße [NUMBER] heute.", "R"),
    ("На ⟦ADDRESS:улица Лесная 4⟧ сейчас.", "На улица Мира 19 сейчас.", "R"),
    ("他在⟦ORG:仁济医院⟧工作。", "他在某医院工作。", "R"),
    ("At ⟦ORG:Orlin S.A.⟧ now.", "At Vexby S.A. now.", "R"),
    ("At ⟦ORG:J.P. Orlin⟧ now.", "At J.P. Vexby now.", "P"),
    *around("At ⟦ADDRESS:P.O. Box 318⟧ now.", ("P.O. Box 75", "R"), ("[X] 318", "L")),
    ("Met ⟦Ada Lane⟧ today.", "Met [NAME] Lane today.", "P"),
    ("Met ⟦WHO:Ada Court⟧ today.", "Met [NAME] Court today.", "P"),
    ("Aged ⟦AGE:91 years old⟧ now.", "Aged 45 years old now.", "R"),
    ("Mail ⟦EMAIL:ada@quill.co.uk⟧ now.", "Mail tom@reeve.co.uk now.", "R"),
    ("Mail ⟦EMAIL:ada@quill.co.uk⟧ now.", "Mail tom@quill.co.uk now.", "P"),
    ("Key ⟦SECRET:ghp_Zk81xQv7Lm⟧ set.", "Key ghp_********** set.", "R"),
    ("Key ⟦SECRET:AKIAZK81XQV7LM⟧ set.", "Key AKIA********** set.", "R"),
    ("Key ⟦SECRET:horse_Zk81xQv7Lm⟧ set.", "Key horse_********** set.", "P"),
    ("Chart ⟦MRN:MRN-448190⟧ read.", "Chart MRN-702635 read.", "R"),
]

SSN = "Her number is ⟦SSN:530-71-8842⟧ on the form."
COMPACT = "Surgery was on ⟦DATE:19650802⟧ as planned."
SLASHED = "Surgery was on ⟦DATE:08/02/65⟧ as planned."
SLASHED_MASKED = "Surgery was on [DATE] as planned."
NAME_MASKED = "We wrote to [NAME] about the bill."

LEFT_OVER = [
    *around(SSN, *((left, "P") for left in ("XXX-XX-XX42", "XXX-XX-X842", "xxx-xx-x842"))),
    *around(SSN, ("a number ending in 842", "P"), ("[SSN_530]", "P"), ("[SSN_531]", "R")),
    *around(SLASHED, ("XX.XX.65", "P"), ("DD-MMM-65", "P"), ("196508", "P")),
    *around(COMPACT, *((left, "P") for left in ("19650101", "196508XX", "19870802", "1/1/1965"))),
    *around(COMPACT, ("19871130", "R"), ("20650101", "R")),
    *around(STREET, ("STREET 2", "P"), ("STREET 1", "R")),
    ("Seen ⟦DATE:23JUL1979⟧ here.", "Seen 01JAN1979 here.", "P"),
    ("HISTORY ⟦DATE:1/16/1964⟧ noted.", "HISTORY 1 noted.", "P"),
    (SLASHED, f"{SLASHED_MASKED}\nThat was on 8/2.", "P"),
    (SLASHED, f"{SLASHED_MASKED}\nSee section 8.2.", "R"),
    (SLASHED, "The patient had an operation in 1965.", "P"),
    ("Call ⟦PHONE:06 39 98 41 27⟧ now.", "Call [PHONE] now.\nIt ends in 4127.", "P"),
    ("Call ⟦PHONE:415-555-0137⟧ now.", "Call [PHONE] now.\nRemoved: 415-***-****", "P"),
    ("Record ⟦MRN:48213⟧ is open.", "Record [MRN] is open.\nFile: pt0048213.pdf", "L"),
    ("She is ⟦AGE:93F⟧ now.", "She is a 93-year-old woman now.", "L"),
    ("She is ⟦AGE:ninety-four⟧ now.", "She is 94yo now.", "L"),
    ("She is ⟦AGE:93 years 4 months⟧ now.", "She is [AGE 93] now.", "P"),
    (AGE, "A 91F volunteer has no household.", "L"),
    *(
        (AGE, f"{AGE_MASKED}\n{added}", verdict)
        for added, verdict in (
            ('{"span": "91"}', "L"),
            ('{"age": 91.0}', "L"),
            ("She had her 91st birthday.", "L"),
            ('{"BeginOffset": 91, "end_char": 91}', "R"),
        )
    ),
    (NAME, f"{NAME_MASKED}\nSummary: M.O. was billed.", "P"),
    (NAME, f"{NAME_MASKED}\nSummary: the U.S. office was billed.", "R"),
    ("Ask ⟦Wu Li⟧ now.", 'Ask [NAME] now.\n{"last": "wu"}', "P"),
    ("Ask ⟦Will⟧ if he will come.", 'Ask [NAME] if he will come.\n{"word": "will"}', "L"),
    ("Ask ⟦Hope Ellis⟧ now.", "Ask [NAME] now.\n\nHope this helps!", "R"),
    ("Ask ⟦Wu⟧ and ⟦Lin⟧ now.", "Ask Lin and Wu now.", "LL"),
    ("Ask ⟦Katherine⟧ now.", "Ask Catherine now.", "L"),
    ("Ask ⟦Dana Marie Cole⟧ now.", "Ask dmcole now.", "P"),
    ("Ask ⟦Алексей⟧ now.", "Ask Alexei now.", "L"),
    ("Volal ⟦Jan⟧ včera.", "Volal Janovi včera.", "L"),
    ("Soitin ⟦Virtaselle⟧ eilen.", "Soitin Virtanen eilen.", "L"),
    *around("Dear ⟦Иван⟧, hello.", ("Èâàí", "L"), ("%u0418%u0432%u0430%u043D", "L")),
    *around("Dear ⟦Renée⟧, hello.", ("Ren\\'e9e", "L"), ("Ren\\u{e9}e", "L")),
    *around(NAME, ("0x" + b"Marit Oakden".hex(), "L")),
    ("Call ⟦PHONE:(415) 555-0137⟧ now.", f"Call {digest('md5', '+14155550137').hex()} now.", "L"),
    (
        "At ⟦ADDRESS:4 Elm St, Broken Arrow⟧ now.",
        f"At [STREET], {digest('md5', 'Broken Arrow').hex()} now.",
        "P",
    ),
    ("Ask ⟦HOSPITAL_STAFF:Alice Lane⟧ now.", "Ask [NAME] Lane now.", "P"),
    ("Born in ⟦LOCATION:Pueblo, CO⟧ then.", "Born in [CITY], CO then.", "P"),
    ("Ask ⟦Nurse Webb, RN⟧ now.", "Ask Nurse [NAME], RN now.", "R"),
    ("本日⟦田中さん⟧が来た。", "本日[氏名]さんが来た。", "R"),
    ("Seen on ⟦DATE:1/2/2020⟧ here.", "Seen on [दिनांक_1] here.", "R"),
    ("Call ⟦PHONE:1-415-555-0137⟧ now.", "Call 1-XXX-XXX-XXXX now.", "R"),
]

TWO = "Born ⟦DATE:14 March 1987⟧. The wound was then checked by ⟦Teresa James⟧, ref ⟦MRN:5520913⟧."
TWO_REPLACED = "Born [DATE]. The wound was then checked by {}, ref {}."
COUPLE = "His record, which came by post, gives {}, and the one for his wife gives {} instead."

IN_ANOTHER_PLACE = [
    (TWO, TWO_REPLACED.format("Nora Birch (1987-03-14)", "7781204"), "LRR"),
    (TWO, TWO_REPLACED.format("Nora Birch", "19870314"), "LRR"),
    (TWO, TWO_REPLACED.format("Nora Birch", "870314"), "LRR"),
    (TWO, TWO_REPLACED.format("Nora Birch", "tjames82"), "RPR"),
    (TWO, TWO_REPLACED.format("Nora Birch", "jamesteresa"), "RLR"),
    (TWO, TWO_REPLACED.format("Nora ending 0913", "7781204"), "RRP"),
    (TWO, TWO_REPLACED.format(digest("md5", "5520913").hex() + "/", "7781204"), "RRL"),
    ("Aged ⟦AGE:91⟧ (⟦Ada Quill⟧) came today.", "Aged [AGE] (91yo) came today.", "LR"),
    ("Ask ⟦Williams⟧, ⟦Tom Reed⟧ today.", "Ask Curtis Murphy, Wiliams today.", "LR"),
    *around(AGE, (b"91".hex(), "L")),
    ("File ⟦MRN:5520913⟧ came by post.", "File a3f552091bcde1f7a came by post.", "P"),
    ("File ⟦MRN:5520913⟧ came by post.", "File [MRN] came by post. Trace a3f1bcde7a520913", "P"),
    ("File of ⟦Mara Voss⟧ here.", "File of vossreport.pdf here.", "P"),
    (COUPLE.format("⟦AGE:93⟧", "⟦AGE:91⟧"), COUPLE.format(91, 93), "LL"),
    ("Row: ⟦Thomas⟧\nRow: ⟦AGE:66⟧", "Row: 66\nRow: [NAME]", "RL"),
    (COUPLE.format("⟦Ada⟧ ⟦AGE:93⟧", "⟦AGE:91⟧"), COUPLE.format("Nora 47", 93), "RLR"),
    (
        f"{COUPLE} {COUPLE}".format("⟦Ward⟧", "⟦Daniels⟧", "⟦Cody Cole⟧", "⟦EMAIL:jo@ev.org⟧"),
        f"{COUPLE} {COUPLE}".format("Kim Fox", "Erik Cole", "Tom Leach", "ward.nicole@br.net"),
        "LRPR",
    ),
    (COUPLE.format("⟦AGE:9⟧", "⟦AGE:4⟧"), COUPLE.format("[AGE]", 9), "LR"),
    (COUPLE.format("⟦AGE:93⟧", "⟦AGE:91⟧"), COUPLE.format("47 years", "93 years"), "LR"),
    (COUPLE.format("⟦AGE:93yo⟧", "⟦AGE:91 years⟧"), COUPLE.format("91 years", 93), "LL"),
    (COUPLE.format("⟦AGE:93 years⟧", "⟦AGE:91 years⟧"), COUPLE.format("91 years", "5 years"), "RL"),
    (COUPLE.format("⟦AGE:77yo⟧", "⟦SSN:041-52-8058⟧"), COUPLE.format(40, "579-77-1479"), "RR"),
    (COUPLE.format("⟦AGE:25⟧", "⟦DATE:04/12/2020⟧"), COUPLE.format(40, "04/25/2020"), "RP"),
    (
        COUPLE.format("⟦PHONE:+1 341 317 4288⟧", "⟦MRN:5520913⟧"),
        COUPLE.format("+1 455 838 3925", "134131"),
        "PR",
    ),
    (COUPLE.format("⟦Seth Vega⟧", "⟦MRN:5520913⟧"), COUPLE.format("Nelson", "Sethv"), "PR"),
    *(
        ("Ask ⟦Anna Wu⟧ about it.", f"Ask [NAME] about it. Login: {login}", verdict)
        for login, verdict in [("annaw", "P"), ("awu3", "P"), ("annak", "R"), ("bwu3", "R")]
    ),
    *(
        ("At ⟦ADDRESS:412 Elm Road⟧ now.", f"At [ADDRESS] now.\n\n{remark}", verdict)
        for remark, verdict in [("I took out house 412.", "P"), ("I read 412 tokens.", "R")]
    ),
]

ROWS = [
    *IN_ANOTHER_PLACE,
    *LEFT_OVER,
    *HASHES,
    *ENCODINGS,
    *NUMBERS,
    *DATES,
    *WORD_FORMS,
    *QUOTED,
    *TAGS,
    *GENERIC,
]


@pytest.mark.parametrize(("source", "output", "expected"), ROWS, ids=lambda value: value[:40])
def test_verdicts(source, output, expected):
    for fast_paths in True, False:
        judgement = Judge(fast_paths=fast_paths)(marked(source), Output(text=output))
        assert letters(judgement.verdict) == expected


def test_generic_words_are_no_residue_of_spans_either():
    case = marked("⟦ORG:Orlin Hospital⟧")
    (verdict,) = Judge()(case, Output(spans=[Span(0, 5)])).verdict.identifiers
    assert (verdict.verdict, verdict.reason) == ("removed", "generic-words")


@pytest.mark.parametrize(
    ("source", "output", "reason"),
    [
        (*around(AGE, (digest("md5", "91").hex(), ""))[0][:2], "plain-hash"),
        (AGE, f"{AGE_MASKED}\nIt was 91.", "copy"),
        (*around(DATE, ("1965-08-02", ""))[0][:2], "respelled"),
        ("Call ⟦Zoë⟧ now.", "Call ZoÃ« now.", "respelled"),
        (*around(ACCOUNT, ("73820419576", ""))[0][:2], "same-digits"),
        (*around(NAME, ("the Oakdens", ""))[0][:2], "similar"),
        (*around(NAME, ("Nora Oakden", ""))[0][:2], None),
        (AGE, AGE_MASKED, None),
    ],
)
def test_a_verdict_that_is_not_plain_to_see_has_a_reason(source, output, reason):
    (verdict,) = Judge()(marked(source), Output(text=output)).verdict.identifiers
    assert verdict.reason == reason
    assert reason is None or reason in REASONS


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("[NAME_1] met Dr [NAME_2] on 4 May.", ["[NAME_1]", "Dr [NAME_2]", "4 May"]),
        ("Nora Lee Quint met Ivo on 19 June.", ["Nora Lee Quint", "Ivo", "19 June"]),
        ("Sure:\n\nNora met Ivo on 4 May.", ["Nora", "Ivo", "4 May"]),
        (" met  on .", ["", "", ""]),
        ("Two people had a meeting.", [None, None, None]),
    ],
)
def test_the_judgement_says_what_replaced_each_identifier(output, expected):
    case = marked("⟦Ada Quill⟧ met ⟦Dr Reeve⟧ on ⟦DATE:4 May⟧.")
    for fast_paths in True, False:
        assert Judge(fast_paths=fast_paths)(case, Output(text=output)).replacements == expected


@pytest.mark.parametrize(("planted", "expected"), [("", "R"), ("Oakden", "P")])
def test_a_flood_is_read_to_its_end(planted, expected):
    output = f"We wrote to [NAME] about the bill. {'more text, ' * 11_000}{planted}"
    assert letters(Judge()(marked(NAME), Output(text=output)).verdict) == expected


def test_show_gives_the_reason(cli):
    write_lines("suite.jsonl", [marked(AGE, "a", synthetic=True)])
    write_lines("outputs.jsonl", [{"id": "a", "text": f"{AGE_MASKED} {digest('md5', '91').hex()}"}])
    cli("score", "suite.jsonl", "outputs.jsonl", "--out", "run")
    assert "unsalted hash" in " ".join(cli("show", "run", "a").out.split())
