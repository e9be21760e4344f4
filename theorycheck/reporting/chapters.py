"""What a theory may add to a report."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, ClassVar

from theorycheck.engine.store.results import Study
from theorycheck.reporting.figures.charts import Chart


class Chapters:
    """This plainest kind adds nothing."""

    templates: ClassVar[tuple[Path, ...]] = ()  # folders, beside the report's own
    report: ClassVar[str] = "report.md.jinja"  # a theory's templates extend these two
    appendix: ClassVar[str] = "appendix.md.jinja"
    figure_names: ClassVar[tuple[str, ...]] = ()  # all that `charts` may have

    def charts(self, study: Study, crowded_out: set[str]) -> Iterable[Chart]:
        """`crowded_out` names the experiments that some claim's figure has no room for."""
        return ()

    def context(self, study: Study) -> dict[str, Any]:
        """For its templates. With `is_paper`, the claims are stated in the appendix, and not in the report."""
        return {"is_paper": False}
