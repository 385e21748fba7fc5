"""Keep the real TensorBoard running on a run's folder, and say whether it comes to show given points.

Usage: python watch_events.py FOLDER LOAD_FAST

Each line of input is JSON that maps tags to lists of [step, value]. The answer is a line of the same
form with what TensorBoard shows, as soon as that is the same or else when patience runs out.
"""

import json
import sys
import time
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

from tensorboard.program import TensorBoard

PATIENCE_SECONDS = 20


def scalars(address: str) -> dict[str, list[list[float]]]:
    opener = build_opener(ProxyHandler({}))
    routes = f"{address}data/plugin/scalars"
    shown = {}
    for tag in json.load(opener.open(f"{routes}/tags")).get(".", {}):
        points = json.load(opener.open(f"{routes}/scalars?{urlencode({'run': '.', 'tag': tag})}"))
        shown[tag] = [[step, value] for _, step, value in points]
    return shown


def main() -> None:
    server = TensorBoard()
    options = ["--logdir", sys.argv[1], "--load_fast", sys.argv[2], "--reload_interval", "1"]
    server.configure(["tensorboard", *options, "--host", "127.0.0.1", "--port", "0"])
    address = server.launch()
    for line in sys.stdin:
        deadline = time.monotonic() + PATIENCE_SECONDS
        shown = None
        while shown != json.loads(line) and time.monotonic() < deadline:
            time.sleep(0.1)
            try:
                shown = scalars(address)
            except HTTPError as error:
                # A request that meets a reload midway may fail.
                print(error, file=sys.stderr)
        print(json.dumps(shown), flush=True)


if __name__ == "__main__":
    main()
