"""Environments written for the old Gym API."""

import gym
import gymnasium
from gymnasium import spaces


class Sound(gymnasium.Env):
    observation_space = action_space = spaces.Discrete(2)

    def reset(self, **_):
        return 0, {}


class Seedless(Sound):
    def reset(self):
        return 0


class NoInfo(Sound):
    def reset(self, **_):
        return 0


class PairWithNoInfo(Sound):
    observation_space = spaces.MultiDiscrete([2, 2])

    def reset(self, **_):
        return 0, 1


class FourValues(Sound):
    def step(self, action):
        return 0, 0.0, False, {}


class OldSpaces(Sound):
    action_space = gym.Discrete(2)


class OldBase(gym.Env):
    observation_space = action_space = gym.Discrete(2)

    def reset(self):
        return 0

    def step(self, action):
        return 0, 0.0, False, {}


def wrapped_with_no_info():
    return gymnasium.wrappers.FlattenObservation(NoInfo())


gymnasium.register("NewSeedless-v0", Seedless)
gymnasium.register("NewFourValues-v0", FourValues, max_episode_steps=5)
gymnasium.register("NewBase-v0", OldBase)
gym.register("Old-v0", OldBase)
