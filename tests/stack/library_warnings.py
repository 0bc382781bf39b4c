"""Warnings that libraries raise as they are imported, which no change here can prevent."""

_DEPRECATIONS = {
    # kafka-python reads each of its schemas by a call that only Python 3.11 and 3.12 deprecate.
    r"kafka\.protocol\.schemas\.load_json": "read_text is deprecated",
    r"importlib\.resources\._legacy": "open_text is deprecated",
    # Provisioning and the sidecar take the classic model in every release of Grafana.
    r"grafana_foundation_sdk\.": "Prefer using dashboardv2",
}


def pytest_configure(config):
    """A mark on the tests would come too late: by then their modules have been imported."""
    for module, message in _DEPRECATIONS.items():
        config.addinivalue_line("filterwarnings", f"ignore:{message}:DeprecationWarning:{module}")
