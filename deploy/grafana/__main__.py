"""Write the dashboards into the chart: `make dashboards`."""

from pathlib import Path

from deploy.grafana.dashboards import generate

FOLDER = Path(__file__).parents[2] / "helm/slotwise/files/dashboards"

for name, text in generate().items():
    (FOLDER / name).write_text(text, encoding="utf-8")
