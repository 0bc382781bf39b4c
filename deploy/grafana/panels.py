"""The few kinds of panel that the dashboards are made of."""

from collections.abc import Mapping, Sequence
from string import ascii_uppercase
from typing import TypeVar

from grafana_foundation_sdk.builders import common, dashboard, prometheus, stat, text, timeseries
from grafana_foundation_sdk.models import common as options
from grafana_foundation_sdk.models import dashboard as model

P = TypeVar("P", stat.Panel, timeseries.Panel)
Panel = stat.Panel | text.Panel | timeseries.Panel
# By heading.
Rows = Mapping[str, Sequence[Panel]]

_SOURCE = options.DataSourceRef(type_val="prometheus", uid="${datasource}")


def _query(expression: str, index: int) -> prometheus.Dataquery:
    query = prometheus.Dataquery().datasource(_SOURCE)
    return query.expr(expression).ref_id(ascii_uppercase[index])


def _described(panel: P, title: str, about: str, unit: str) -> P:
    return panel.title(title).description(about).unit(unit).datasource(_SOURCE)


def number(
    title: str, about: str, query: str, unit: str = "short", alarm_at: float | None = None
) -> stat.Panel:
    """The present value, red from `alarm_at` upwards."""
    steps = [model.Threshold(color="text")]
    if alarm_at is not None:
        steps.append(model.Threshold(value=alarm_at, color="red"))
    return (
        _described(stat.Panel(), title, about, unit)
        .span(4)
        .height(4)
        .graph_mode(options.BigValueGraphMode.NONE)
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
        .thresholds(dashboard.ThresholdsConfig().mode(model.ThresholdsMode.ABSOLUTE).steps(steps))
        .with_target(_query(query, 0).instant())
    )


def graph(
    title: str, about: str, queries: Mapping[str, str], unit: str = "short", stacked: bool = False
) -> timeseries.Panel:
    """`queries` is by legend."""
    legend = common.VizLegendOptions().show_legend(True).placement(options.LegendPlacement.BOTTOM)
    panel = (
        _described(timeseries.Panel(), title, about, unit)
        .span(8)
        .height(8)
        .min(0)
        .legend(legend.display_mode(options.LegendDisplayMode.LIST))
        .tooltip(common.VizTooltipOptions().mode(options.TooltipDisplayMode.MULTI))
    )
    if stacked:
        panel.fill_opacity(40).stacking(common.StackingConfig().mode(options.StackingMode.NORMAL))
    for index, (name, expression) in enumerate(queries.items()):
        panel.with_target(_query(expression, index).legend_format(name).range())
    return panel


def note(title: str, points: Sequence[str]) -> text.Panel:
    content = "\n".join(f"- {point}" for point in points)
    return text.Panel().title(title).content(content).span(24).height(5)


def choice(name: str, label: str, selector: str) -> dashboard.QueryVariable:
    """A drop-down of the values that the label `name` has on these series."""
    return (
        dashboard.QueryVariable(name)
        .label(label)
        .datasource(_SOURCE)
        .query(f"label_values({selector}, {name})")
        .refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(model.VariableSort.ALPHABETICAL_ASC)
    )


def board(
    uid: str,
    title: str,
    since: str,
    choices: Sequence[dashboard.QueryVariable],
    rows: Rows,
) -> model.Dashboard:
    link = dashboard.DashboardLink("Slotwise").type(model.DashboardLinkType.DASHBOARDS)
    made = (
        dashboard.Dashboard(title)
        .uid(uid)
        .tags(["slotwise"])
        .refresh("30s")
        .time(f"now-{since}", "now")
        .tooltip(model.DashboardCursorSync.CROSSHAIR)
        .link(link.tags(["slotwise"]).include_vars(True))
        .with_variable(
            dashboard.DatasourceVariable("datasource").label("Source").type("prometheus")
        )
        .with_variable(choice("job", "Installation", "slotwise_ready"))
    )
    for each in choices:
        made.with_variable(each)
    for heading, panels in rows.items():
        made.with_row(dashboard.Row(heading))
        for panel in panels:
            made.with_panel(panel)
    built = made.build()
    for position, placed in enumerate(built.panels or (), 1):
        placed.id_val = position
    return built
