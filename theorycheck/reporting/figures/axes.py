"""New Axes, made without pyplot's global state."""

from io import BytesIO

from matplotlib.axes import Axes
from matplotlib.figure import Figure


class NotebookAxes(Axes):
    """Axes that a notebook displays, though pyplot has never heard of their figure."""

    def _repr_png_(self) -> bytes:
        buffer = BytesIO()
        self.figure.canvas.print_figure(buffer, format="png")
        return buffer.getvalue()


def new_axes() -> Axes:
    return Figure(layout="constrained").add_subplot(axes_class=NotebookAxes)
