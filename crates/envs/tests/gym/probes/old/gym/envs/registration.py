registry = {}


def register(name, entry_point):
    registry[name] = entry_point
