"""Cloud Monitoring's `timeSeries.create`, with its documented limits."""

import json
import time
from datetime import datetime

TASK_LABELS = {"project_id", "location", "namespace", "job", "task_id"}


class TimeSeries:
    def __init__(self):
        # Slow to import, and few tests need it.
        from google.cloud.monitoring_v3 import CreateTimeSeriesRequest

        self._parse = CreateTimeSeriesRequest.from_json
        self.shortest_gap = 5
        self.points = {}
        self.refused_metric = None

    def values(self, name):
        series = [
            points for key, points in list(self.points.items()) if key[0].endswith(f"/{name}")
        ]
        return [value for points in series for _, value in points]

    def write(self, body, violations):
        """Stores the points that it can, and returns the errors of the rest.

        Each limit that was broken is also added to `violations`.
        """
        series = self._parse(json.dumps(body)).time_series
        errors, keys = [], set()
        for each in series:
            key = (each.metric.type, *sorted(each.resource.labels.items()))
            at = datetime.timestamp(each.points[0].interval.end_time)
            earlier = self.points.setdefault(key, [])
            limits = {
                "more than 200 series": len(series) > 200,
                "more than one point": len(each.points) != 1,
                "Duplicate TimeSeries encountered": key in keys,
                "not a generic_task": {k for k, v in each.resource.labels.items() if v}
                != TASK_LABELS,
                "too old or too new": not -25 * 3600 < at - time.time() < 300,
                "written too often or out of order": earlier
                and at < earlier[-1][0] + self.shortest_gap,
            }
            keys.add(key)
            if broken := [limit for limit, is_broken in limits.items() if is_broken]:
                violations += broken
                errors += broken
            elif each.metric.type.endswith(f"/{self.refused_metric}"):
                errors.append("One or more TimeSeries could not be written")
            else:
                value = each.points[0].value
                earlier.append((at, value.double_value or value.int64_value))
        return errors
