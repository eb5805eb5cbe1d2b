import time
from email.utils import formatdate

import pytest

from leakbench.transport.retry import retry_after_seconds


@pytest.mark.parametrize(
    ("header", "seconds"),
    [("3", 3), (" 0.5 ", 0.5), ("", 0), ("-4", 0), ("nan", 0), ("soon", 0), (formatdate(0), 0)],
)
def test_retry_after_is_never_negative_or_an_error(header, seconds):
    assert retry_after_seconds(header) == seconds


def test_retry_after_may_be_a_date():
    assert 3000 < retry_after_seconds(formatdate(time.time() + 3600, usegmt=True)) <= 3600
