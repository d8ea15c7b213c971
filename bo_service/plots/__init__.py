"""Figures. A view's data is computed once, laid out once as a `Chart`, and then rendered."""

from collections.abc import Sequence

from bo_service.core.history import History
from bo_service.plots.figure import Figure

__all__ = ["Figure", "posterior_figure"]


def posterior_figure(
    history: History, after: int | None = None, params: Sequence[str] | None = None
) -> Figure:
    """The posterior after that many trials, over one or two of the parameters."""
    # These bring torch with them, which figures without a GP can do without.
    from bo_service.plots.posterior_chart import posterior_chart
    from bo_service.plots.posterior_data import posterior_data

    data = posterior_data(history, after, params)
    return Figure(data, posterior_chart(data))
