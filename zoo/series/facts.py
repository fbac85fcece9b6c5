"""What was made of a table's series, in words for the console and the report."""

from collections.abc import Sequence

from zoo.report import describe
from zoo.series.history import Series
from zoo.series.layout import Layout


def reading_facts(layout: Layout, all_series: list[Series], seasons: Sequence[float]) -> dict[str, str]:
    """Describe the times, the series if there are several, and the seasons, each under its title."""
    calendar = layout.calendar
    start, end = min(series.start for series in all_series), max(series.end for series in all_series)
    first, last = calendar.labels([start, end - 1])
    span = f"{layout.time}: {first} to {last}, {calendar.frequency}"
    facts = {"Time": span if layout.time else "the order of the rows"}
    if layout.id:
        names = describe.names([series.name for series in all_series], 6)
        facts["Series"] = f"{len(all_series):,}, by {layout.id}: {names}"
    lengths = " and ".join(f"{season:g}" for season in seasons)
    return facts | {"Season": f"{lengths} steps" if lengths else "none (data.season sets one)"}
