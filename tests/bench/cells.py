"""How a figure is written in a table. None stands for one that was not measured."""

NOT_RUN = "not run"
NO_DATA = f"{NOT_RUN}: no `TRACKD_DATA`"


def figure(value):
    """To three digits, or to the unit if it has more."""
    if value is None:
        return NOT_RUN
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def ratio(slower_ms, faster_ms):
    return "" if slower_ms is None else f"{slower_ms / faster_ms:.1f}"


def shares(score, names=("efficiency", "fake")):
    return [f"{score[name]:.2%}" for name in names]


def refusal(refused):
    """For an event that is past a limit. Any other refusal is the benchmark's mistake."""
    if refused.code != "resource_exhausted":
        raise refused
    return "refused"
