from datetime import date

import pytest

from leakbench.spelling.dates import UNKNOWN, day_or_month, find_dates, find_short_dates, parse_date


def readings(text):
    return {reading for each in find_dates(text.split()) for reading in each.readings}


@pytest.mark.parametrize(
    "text", ["23 07 1948", "19480723", "23jul1948", "july 23rd 48", "23 de julio de 1948"]
)
def test_one_date_in_many_formats(text):
    assert (48, 7, 23) in readings(text)


def test_an_ambiguous_date_has_both_readings():
    assert readings("03 04 1987") == {(87, 3, 4), (87, 4, 3)}


@pytest.mark.parametrize("text", ["604 31 7729", "13 13 1990", "july 1948"])
def test_other_numbers_are_no_date(text):
    assert readings(text) == set()


def test_a_day_or_month_is_a_number():
    assert [day_or_month(key) for key in ("07", "7th", "july", "1948")] == [7, 7, 7, None]


def short(text):
    return {reading for each in find_short_dates(text.split()) for reading in each.readings}


def test_short_dates_have_one_reading_in_any_spelling():
    assert short("may 2020") == short("2020 05") == short("mayo 2020") == {(20, 5, UNKNOWN)}
    assert short("march 4") == short("4th of march") == {(UNKNOWN, 3, 4)}
    assert short("3 14") == {(UNKNOWN, 3, 14)}
    assert short("last 4") == short("13 14") == set()


@pytest.mark.parametrize(
    ("text", "days"),
    [
        ("23 lipca 1948", [date(1948, 7, 23)]),
        ("194807231030", [date(1948, 7, 23)]),
        ("on 23/07/05", [date(2005, 7, 23), date(2023, 7, 5)]),
        ("03/04/1921", [date(1921, 3, 4), date(1921, 4, 3)]),
        ("20200120", [date(2020, 1, 20)]),
        ("31 February 2021", []),
        ("July 1948", []),
    ],
)
def test_a_date_is_parsed_into_each_day_that_it_can_mean(text, days):
    assert parse_date(text) == days
