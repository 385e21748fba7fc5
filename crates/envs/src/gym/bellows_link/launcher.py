"""Makes the package from the sources that Bellows hands over, and runs its worker."""

import sys

# A file of the user's, such as json.py or random.py, must not hide a module that the link imports.
sys.path = [entry for entry in sys.path if entry]


def launch() -> None:
    import os
    import types

    package = sys.modules["bellows_link"] = types.ModuleType("bellows_link")
    for name in os.environ.pop("BELLOWS_MODULES").split():
        source = os.environ.pop(f"BELLOWS_MODULE_{name}")
        module = sys.modules[f"bellows_link.{name}"] = types.ModuleType(f"bellows_link.{name}")
        setattr(package, name, module)
        exec(compile(source, f"<bellows {name}>", "exec"), vars(module))  # noqa: S102
        if name == "process":
            # Before Gymnasium is imported, which may be missing, may print and may start threads.
            link = module.Link.open()
    sys.modules["bellows_link.worker"].serve(link)


launch()
