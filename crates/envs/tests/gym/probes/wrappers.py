"""Wrappers that do and do not keep running statistics."""

import types

import gymnasium
import numpy as np
from gymnasium import wrappers
from probe import Probe


def cartpole():
    return gymnasium.make("CartPole-v1")


class Welford(gymnasium.Wrapper):
    def __init__(self):
        super().__init__(cartpole())
        self.n, self.mean, self.m2 = 0, np.zeros(4), np.ones(4)

    def scale(self, observation):
        self.n += 1
        delta = observation - self.mean
        self.mean += delta / self.n
        self.m2 += delta * (observation - self.mean)
        return (observation - self.mean) / np.sqrt(self.m2 / self.n)

    def reset(self, **kwargs):
        observation, info = self.env.reset(**kwargs)
        return self.scale(observation), info

    def step(self, action):
        observation, *rest = self.env.step(action)
        return self.scale(observation), *rest


class Peak(gymnasium.ObservationWrapper):
    def __init__(self):
        super().__init__(cartpole())
        self.peak = 0.001

    def observation(self, observation):
        self.peak = max(0.999 * self.peak, float(abs(observation).max()))
        return observation / self.peak


class InLists(gymnasium.ObservationWrapper):
    def __init__(self):
        super().__init__(cartpole())
        self.mean = [0.0] * 4

    def observation(self, observation):
        self.mean = [0.9 * mean + 0.1 * float(value) for mean, value in zip(self.mean, observation)]
        return observation - self.mean


def normalized():
    return wrappers.NormalizeObservation(cartpole())


class Changes(gymnasium.ObservationWrapper):
    def __init__(self, env):
        super().__init__(env)
        self.gain, self.unknown, self.calls = 2.0, np.nan, 0

    def reset(self, **kwargs):
        self.previous = np.zeros(4)
        return super().reset(**kwargs)

    def observation(self, observation):
        self.calls += 1
        change, self.previous = observation - self.previous, observation
        return self.gain * change


def ordinary():
    env = wrappers.TransformReward(wrappers.FlattenObservation(cartpole()), lambda reward: reward / 2)
    return Changes(wrappers.RecordEpisodeStatistics(env))


class Market(Probe):
    """Walks through its days across resets, in a part that has a fixed mean and spread."""

    def __init__(self):
        self.feed = types.SimpleNamespace(mean=1.0, std=0.1, day=0, price=0.0)

    def reset(self, **_):
        self.feed.day += 1
        return 0, {}

    def act(self, action):
        self.feed.price = float(self.feed.day)
        return 0, self.feed.price


class SelfScaling(gymnasium.Env):
    """Keeps its statistics beside a place in its data, with no wrapper."""

    observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (1,))
    action_space = gymnasium.spaces.Discrete(2)

    def __init__(self):
        self.mean, self.var, self.resets = 0.0, 1.0, 0

    def observe(self):
        delta = 100 + self.np_random.normal() - self.mean
        self.mean += 0.01 * delta
        self.var += 0.01 * (delta**2 - self.var)
        return np.array([delta / self.var**0.5], np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.resets += 1
        return self.observe(), {}

    def step(self, action):
        return self.observe(), 0.0, self.np_random.random() < 0.1, False, {}


class Bookkeeper(Probe):
    def __init__(self):
        self.reward_sum, self.noise_std = 0.0, 0.1

    def act(self, action):
        self.reward_sum += 1.5
        return 0, 1.5
