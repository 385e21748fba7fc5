"""Classes, functions and ids, with and without arguments."""

import gymnasium
from gymnasium import spaces
from probe import Probe


class RaisesInMake(Probe):
    def __init__(self):
        raise KeyError("licence")


class NeedsExtra(Probe):
    def __init__(self):
        raise gymnasium.error.DependencyNotInstalled('Box2D is not installed; run `pip install "gymnasium[box2d]"`')


class Pays(Probe):
    def __init__(self, amount, *, bonus):
        self.reward = amount + sum(bonus["parts"])

    def act(self, action):
        return 0, self.reward


class Miscalls(Probe):
    def __init__(self):
        self.load()

    def load(self, path):
        pass


class Duck:
    observation_space = action_space = spaces.Discrete(2)

    def reset(self, seed=None):
        return 0, {}

    def step(self, action):
        return 0, 3, False, False, {}


class CartPole(Duck):
    pass


class Spaced(Duck):
    pass


class Limited(Probe):
    pass


def pays(**kwargs):
    return Pays(**kwargs)


def forgets_to_return():
    pass


gymnasium.register("Limited-v1", Limited, max_episode_steps=7)
gymnasium.register("works/Spaced-v0", Limited)
