"""Vector environments of counters, where copy n ends its episodes at 3 + n."""

import functools

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorEnv
from gymnasium.wrappers import vector


class Counter(gymnasium.Env):
    """Pays its action. With masks, it allows only the action that is the count's last bit."""

    action_space = spaces.Discrete(2)

    def __init__(self, limit, masks):
        self.limit, self.masks = limit, masks
        self.observation_space = spaces.Box(0, 9, (1,))
        if masks == "key":
            self.observation_space = spaces.Dict(count=self.observation_space, action_mask=spaces.MultiBinary(2))
        if masks == "method":
            self.action_masks = self.mask

    def mask(self):
        return (np.arange(2) == self.count % 2).astype(np.int8)

    def show(self):
        count, info = np.array([self.count], np.float32), {"count": self.count}
        if self.masks == "info":
            info["action_mask"] = self.mask()
        return {"count": count, "action_mask": self.mask()} if self.masks == "key" else count, info

    def reset(self, **_):
        self.count = 0
        return self.show()

    def step(self, action):
        assert self.count < self.limit and (not self.masks or self.mask()[action])
        self.count += 1
        observation, info = self.show()
        return observation, float(action), False, self.count == self.limit, info


class Arrays(VectorEnv):
    """Knows nothing of `reset_mask`."""

    num_envs = 3
    single_observation_space = spaces.Box(0, 9, (1,))
    single_action_space = spaces.Discrete(2)
    observation_space = spaces.Box(0, 9, (3, 1))
    action_space = spaces.MultiDiscrete([2] * 3)

    def __init__(self, mode):
        self.metadata = {"autoreset_mode": mode}
        self.counts, self.limits = np.zeros((3, 1), np.float32), np.arange(3, 6)

    def reset(self, **_):
        self.counts[:] = 0
        return self.counts, {}

    def step(self, actions):
        had_ended = self.counts[:, 0] == self.limits
        self.counts += 1
        self.counts[had_ended] = 0
        ended, info = self.counts[:, 0] == self.limits, {"count": self.counts[:, 0].copy()}
        if self.metadata["autoreset_mode"] == AutoresetMode.SAME_STEP:
            info = {"final_obs": self.counts.copy(), "_final_obs": ended, "final_info": info, "_final_info": ended}
            self.counts[ended] = 0
        return self.counts, actions, np.zeros(3, bool), ended, info


def counters(kind="sync", mode="NextStep", masks=None, **options):
    mode = AutoresetMode(mode)
    if kind == "arrays":
        return Arrays(mode)
    if kind == "recorded arrays":
        return vector.RecordEpisodeStatistics(Arrays(mode))
    makers = [functools.partial(Counter, limit, masks) for limit in range(3, 6)]
    env = (AsyncVectorEnv if kind == "async" else SyncVectorEnv)(makers, autoreset_mode=mode, **options)
    wrappers = {"wrapped": gymnasium.vector.VectorWrapper, "normalized": vector.NormalizeObservation}
    return wrappers[kind](env) if kind in wrappers else env


def cartpoles():
    return gymnasium.make_vec("CartPole-v1", 4)


def pendulums():
    return vector.ClipAction(gymnasium.make_vec("Pendulum-v1", 2))
