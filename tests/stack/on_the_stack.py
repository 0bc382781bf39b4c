"""A pytest plugin: of the contract suite, leave out the tests that start a server of their own."""


def pytest_collection_modifyitems(config, items):
    config.hook.pytest_deselected(items=[i for i in items if "server" not in i.fixturenames])
    items[:] = [item for item in items if "server" in item.fixturenames]
