"""Generates the Grafana dashboards that the chart and Compose both ship."""
