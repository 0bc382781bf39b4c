"""A release's folder and backups open on the embedded runtime. `tests/stack` has the other."""

from slotwise.cli.main import main
from tests.release.carrying_on import Upgraded, settings_of
from tests.release.stored import (
    copy_backups,
    read_json,
    redirect_notices,
    unpack_folder,
)
from tests.support.integrations import webhook_receiver
from tests.support.server import ServeProcess


def test_a_released_folder_opens_whole_and_carries_on(release, tmp_path):
    kept = read_json(release, "embedded-answers")
    # The folder holds its own key.
    env = settings_of(release, kept) | {"SLOTWISE_SECRET_KEY": ""}
    with webhook_receiver() as receiver:
        redirect_notices(unpack_folder(release, tmp_path / "data"), kept["receiver"], receiver.url)
        with ServeProcess(tmp_path / "data", env=env) as server:
            upgraded = Upgraded(release, server, kept, receiver)
            upgraded.what_was_acknowledged_but_unread_is_applied()
            upgraded.is_whole_and_carries_on()


def test_released_backups_are_restored_whole_and_carry_on(release, tmp_path):
    kept, data = read_json(release, "embedded-answers"), tmp_path / "data"
    with webhook_receiver() as receiver:
        for file in copy_backups(release, tmp_path, kept["receiver"], receiver.url):
            assert main(["restore", str(file), "--data", str(data)]) == 0
        with ServeProcess(data, env=settings_of(release, kept)) as server:
            Upgraded(release, server, kept, receiver).is_whole_and_carries_on()
