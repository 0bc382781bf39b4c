"""A restore of the tokens undoes no revocation."""

from slotwise.messages.access import ACCESS_LIST
from slotwise.runtime import backups

ADMIN = {"Authorization": "Bearer admin-token"}


def test_a_token_that_was_revoked_after_the_backup_stays_revoked(start_gateway):
    api = start_gateway()
    runtime = api.app.state.gateway.backend
    kept, revoked = (
        api.post("/v1/tokens", json={"name": name, "role": "viewer"}, headers=ADMIN).json()
        for name in ("kept", "revoked")
    )
    backup = backups.back_up(runtime, ACCESS_LIST)
    assert api.delete(f"/v1/tokens/{revoked['token_id']}", headers=ADMIN).is_success

    for _ in range(2):
        backups.restore(runtime, backup, ACCESS_LIST, replace=True, actor="test")
    fresh = start_gateway()
    answers = [
        fresh.get("/v1/me", headers={"Authorization": f"Bearer {each['token']}"}).status_code
        for each in (kept, revoked)
    ]
    assert answers == [200, 401]
