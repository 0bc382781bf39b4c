"""A change of one setting leaves the others as they are."""


def test_patching_one_urgencys_target_keeps_the_others_and_put_resets_them(server):
    ward = server.new_list(target_days={"3": 14})
    patched = ward.http.patch(ward.path, json={"target_days": {"2": 60}}).json()
    assert patched["target_days"] == {"1": 365, "2": 60, "3": 14}
    replaced = ward.http.put(ward.path, json={"target_days": {"1": 180}}).json()
    assert replaced["target_days"] == {"1": 180, "2": 90, "3": 30}
