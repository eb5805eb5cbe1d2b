from concurrent.futures import ThreadPoolExecutor

import pytest

import leakbench
from leakbench.errors import LeakbenchError
from leakbench.secret import require_secret, secret_path
from tests.marked import marked


@pytest.fixture(autouse=True)
def _new_user(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))


def test_one_secret_is_made_and_only_its_owner_can_read_it():
    with ThreadPoolExecutor(8) as pool:
        keys = set(pool.map(lambda _: require_secret(), range(8)))
    path = secret_path()
    assert keys == {path.read_bytes()} and list(path.parent.iterdir()) == [path]
    assert path.stat().st_mode & 0o777 == 0o600


def test_only_private_text_needs_a_secret():
    assert leakbench.run(rows=2).scorecard.stamp.key_id is None
    assert not secret_path().exists()
    assert leakbench.run([marked("⟦Ada⟧")], "none").scorecard.stamp.key_id
    assert secret_path().exists()


def test_an_emptied_secret_is_an_error_and_never_a_plain_hash():
    require_secret()
    secret_path().write_text("\n")
    with pytest.raises(LeakbenchError, match="is empty"):
        leakbench.run([marked("⟦Ada⟧")], "none")
