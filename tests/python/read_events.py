"""Print the scalars that the real TensorBoard finds in a run's folder, as JSON.

Usage: python read_events.py FOLDER
"""

import json
import sys

from tensorboard.backend.event_processing.event_accumulator import EventAccumulator


def main() -> None:
    # Nothing is sampled or purged, so a step that was logged twice shows twice.
    events = EventAccumulator(sys.argv[1], size_guidance={"scalars": 0}, purge_orphaned_data=False)
    events.Reload()
    scalars = {tag: [[point.step, point.value] for point in events.Scalars(tag)] for tag in events.Tags()["scalars"]}
    print(json.dumps(scalars))


if __name__ == "__main__":
    main()
