"""What the notebooks need and a learner need not read: set-up, views and charts."""

from shared.classroom.charts import bar_chart, show_flow_diagram
from shared.classroom.lab import Lab, start
from shared.classroom.views import table

__all__ = ["Lab", "bar_chart", "show_flow_diagram", "start", "table"]
