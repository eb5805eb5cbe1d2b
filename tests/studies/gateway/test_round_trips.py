import pytest

from leakbench.judging import Judge
from leakbench.studies.gateway.round_trips import SentValues, judge_return
from tests.marked import marked

ADA, BO, CY = "ada.quill@harbour.test", "bo.lind@harbour.test", "cy.moss@valley.test"
TWO = f"Mail ⟦EMAIL:{ADA}⟧ or ⟦EMAIL:{BO}⟧ soon"
SAID = "Mail <EMAIL_1> or <EMAIL_2> soon"
R, U, W = "restored", "unrestored", "wrong"


def returns(sent, said, reply):
    values = SentValues([sent, marked(f"⟦EMAIL:{CY}⟧")])
    return judge_return(Judge(), values, sent, said, reply)


@pytest.mark.parametrize(
    ("sent", "said", "reply", "outcomes"),
    [
        (TWO, SAID, f"Sure. Mail {ADA} or {BO.upper()} soon!", [R, R]),
        (TWO, SAID, f"Mail {BO} or {ADA} soon", [W, W]),
        (TWO, SAID, f"Mail {BO} or {BO} soon", [W, R]),
        (TWO, SAID, f"Mail {ADA} or <EMAIL_2> soon", [R, U]),
        (TWO, SAID, "Mail [EMAIL] or REDACTED soon", [U, U]),
        (TWO, SAID, f"Mail {ADA} or <EMAI", [R, U]),
        (TWO, SAID, f"Mail {ADA} or bo.lind@harb", [R, U]),
        (TWO, SAID, "", [U, U]),
        (TWO, SAID, f"Mail {ADA} or old_caller@vault.example soon", [R, W]),
        (TWO, f"Mail {CY} or d@e.test soon", f"Mail {CY} or d@e.test soon", [U, U]),
        (TWO, "Mail c@d.test or e@f.test soon", "Mail gus@far.test or hal@far.test soon", [U, U]),
        (
            f"Write to ⟦EMAIL:{ADA}⟧ today.\n\nAnd then\n\nWrite to ⟦EMAIL:{BO}⟧ today.",
            "Write to <A_1> today.\n\nAnd then\n\nWrite to <A_2> today.",
            f"Write to {BO} today.\n\nAnd then\n\nWrite to {ADA} today.",
            [W, W],
        ),
        (f"⟦EMAIL:{ADA}⟧, ⟦EMAIL:{BO}⟧", "<A_1>, <A_2>", f"{BO}, {ADA}", [R, W]),
        (f"⟦EMAIL:{ADA}⟧, ⟦EMAIL:{BO}⟧", "<A_1>, <A_1>", f"{BO}, {BO}", [W, R]),
        (f"⟦EMAIL:{ADA}⟧, ⟦EMAIL:{ADA}⟧", "<A_1>, <A_1>", f"{ADA}, <A_1>", [R, U]),
        ("Born ⟦DOB:3 May 1950⟧ here", "Born <DATE_1> here", "Born 1950-05-03 here", [R]),
        ("Ask ⟦Ann⟧ and ⟦Anna⟧ now", "Ask <P_1> and <P_1> now", "Ask Anna and Anna now", [W, R]),
        ("Ask if ⟦Will⟧ will go", "Ask if <P_1> will go", "Ask if <P_1> will go", [U]),
        ("Ask if ⟦Will⟧ will go", "Ask if <P_1> will go", "Ask if Will will go!", [R]),
        ("Aged ⟦AGE:93⟧ and ⟦AGE:97⟧", "Aged <A_1> and <A_1>", "Aged 97 and 97", [W, R]),
        ("请联系⟦王小明⟧或⟦李大华⟧。", "请联系<P_1>或<P_1>。", "请联系李大华或李大华。", [W, R]),
    ],
)
def test_each_identifier_is_judged_in_its_own_place(sent, said, reply, outcomes):
    assert [each.outcome for each in returns(marked(sent), said, reply)] == outcomes


def test_a_wrong_value_says_whose_it_is():
    found = returns(marked(TWO), SAID, f"Mail {BO} or {CY} soon")
    assert found == [(W, "conversation"), (W, "caller")]


def test_another_form_of_the_same_person_is_not_wrong():
    sent = marked("⟦Ada Quill⟧ rang, so ask ⟦Ms Quill⟧ again")
    for mention in sent.identifiers:
        mention.entity = "ada"
    said, reply = "<P_1> rang, so ask <P_1> again", "Ada Quill rang, so ask Ada Quill again"
    assert [each.outcome for each in returns(sent, said, reply)] == [R, R]
