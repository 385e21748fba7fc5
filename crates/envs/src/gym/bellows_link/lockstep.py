"""A `VectorEnv`, whose copies only step all at once, behind requests that name some of them."""

from __future__ import annotations

import itertools
import types
from typing import Any

import gymnasium
import numpy as np

from bellows_link import autoreset, masks
from bellows_link.actions import action_codec
from bellows_link.attributes import layers
from bellows_link.copies import TERMINATED, TRUNCATED, info_numbers
from bellows_link.errors import LinkError
from bellows_link.fields import BYTE, FLOAT32, INT64, MASK
from bellows_link.rows import decode_rows, encode_rows, info_of, row_of
from bellows_link.seeding import seed_globals
from bellows_link.spaces import Indices, observation_codec
from bellows_link.statistics import Statistics

SLOTS_AND_SEEDS = np.dtype([("slot", "<u4"), ("seed", "<u4")])
ONE_COPY = (
    "only one of the VectorEnv's {} copies is learned from, since it cannot reset one while the others wait; "
    'for all of them, have it and its wrappers take `options={{"reset_mask": ...}}` in `reset`, or use '
    "`AutoresetMode.SAME_STEP`"
)
LOST_EPISODE = (
    "an episode was lost, since the VectorEnv had to step or reset all its copies at once; if `env.step_limit` or "
    "a limit on training episodes is set, give the VectorEnv that limit instead"
)


class Lockstep:
    """A copy that is not asked for moves all the same, so its episode is given up, and refused any further step."""

    def __init__(self, env: Any, seed: int, seeks_masks: bool, keeps_pictures: bool) -> None:
        self.env, self.width = env, int(env.num_envs)
        single = types.SimpleNamespace(
            observation_space=getattr(env, "single_observation_space", None),
            action_space=getattr(env, "single_action_space", None),
        )
        if single.observation_space is None or single.action_space is None:
            raise LinkError("it is a VectorEnv with no `single_observation_space` or `single_action_space`; set both")
        self.batched_space = gymnasium.vector.utils.batch_space(single.observation_space, self.width)
        self.actions = action_codec(single)
        autoreset.check_resets_hold(env)
        self.is_same_step = autoreset.resets_in_same_step(env)
        self.reset_some = autoreset.find_partial_reset(env, seed) if self.width > 1 else None
        self.count = self.width if self.reset_some or self.is_same_step else 1
        self.caveat = ONE_COPY.format(self.width) if self.count < self.width else None

        observations, self.infos = env.reset(seed=seed)
        self.seeks_masks = seeks_masks and bool(self.actions.counts)
        self.ask_masks = mask_method(env) if self.seeks_masks else None
        # What `ask_masks` last gave, and the row of it that is being read.
        self.asked_masks: Any = ()
        self.row = 0
        if self.ask_masks:
            single.action_masks = lambda: self.asked_masks[self.row]
        self.masks = masks.find(single, self.actions, info_of(self.infos, 0)) if self.seeks_masks else None
        self.observations = observation_codec(single.observation_space, self.masks is not None, keeps_pictures)
        self.statistics = Statistics(env)
        self.kept_info: dict[int, list[tuple[str, float]]] = {}

        # Whose episode Bellows follows, whose has ended, and whose has started by itself and not yet moved.
        self.is_live, self.has_ended, self.is_fresh = (np.zeros(self.width, bool) for _ in range(3))
        self.flags = np.ones((self.width, len(self.masks.everything) if self.masks else 0), BYTE)
        self.seen = self.encode(observations, self.infos, np.arange(self.width), ~self.is_live)
        self.requests = np.dtype([("slot", "<u4"), ("action", BYTE, (self.actions.size,))])
        size = self.seen.shape[1]
        self.records = np.dtype([("reward", "<f8"), ("status", BYTE), ("has_info", BYTE), ("seen", BYTE, (size,))])

    def encode(self, observations: Any, infos: Any, moved: Any, needs_mask: Any) -> Any:
        """A row of bytes for each copy. Only those that have `moved` have a mask in `infos`."""
        encoded = encode_rows(self.observations, self.batched_space, observations, self.width)
        rows = np.frombuffer(encoded, BYTE).reshape(self.width, -1)
        if not self.masks:
            return rows
        if self.ask_masks:
            self.asked_masks = self.ask_masks()
        for row in moved.tolist():
            self.row = row
            encode = self.masks.encode if needs_mask[row] else self.masks.encode_last
            self.flags[row] = np.frombuffer(encode(row_of(observations, row), info_of(infos, row)), BYTE)
        return np.hstack([rows, self.flags])

    def reset(self, payload: bytes) -> bytes:
        requests = np.frombuffer(payload, SLOTS_AND_SEEDS)
        slots, seed = requests["slot"], int(requests["seed"][0])
        self.is_live[slots] = False
        # With no other episode to keep, all start anew, so that the episodes follow from their seeds.
        keeps_others = self.is_live.any()
        if keeps_others and self.is_fresh[slots].all():
            pass
        elif keeps_others and self.reset_some:
            self.restart(slots, dict(requests.tolist()))
        else:
            seed_globals(seed)
            self.statistics.start_episode()
            given = dict(requests.tolist())
            seeds = [given.get(row, seed) for row in range(self.width)]
            observations, infos = self.env.reset(seed=seeds if autoreset.takes_seed_list(self.env) else seed)
            self.is_live[:] = self.has_ended[:] = self.is_fresh[:] = False
            self.seen = self.encode(observations, infos, np.arange(self.width), ~self.is_live)
        self.is_live[slots], self.is_fresh[slots] = True, False
        return bytes(self.seen[slots].tobytes())

    def restart(self, slots: Any, seeds: dict[int, int]) -> None:
        assert self.reset_some
        chosen = np.zeros(self.width, bool)
        chosen[slots] = True
        observations, infos = self.reset_some(chosen.copy(), list(map(seeds.get, range(self.width))))
        self.has_ended[slots] = False
        # What a partial reset gives for the other copies is not to be relied on.
        self.seen = np.where(chosen[:, None], self.encode(observations, infos, slots, chosen), self.seen)

    def step(self, payload: bytes) -> bytes:
        requests = np.frombuffer(payload, self.requests)
        slots = requests["slot"]
        if not self.is_live[slots].all():
            raise LinkError(LOST_EPISODE)
        actions = np.empty((self.width, self.actions.size), BYTE)
        if len(slots) < self.width:
            self.keep_info(np.setdiff1d(np.flatnonzero(self.is_live), slots))
            self.fill_in(actions, requests["action"][0])
        actions[slots] = requests["action"]
        self.is_live[:] = False
        observations, rewards, terminated, truncated, infos = self.env.step(decode_rows(self.actions, actions.tobytes()))

        ended = np.logical_or(terminated, truncated)
        self.infos = infos
        self.is_live[slots] = ~ended[slots]
        if infos:
            self.keep_info(slots[ended[slots]])
        self.seen = self.encode(observations, infos, np.arange(self.width), self.is_live | (ended & self.is_same_step))
        if self.seeks_masks and not self.masks and isinstance(infos, dict) and infos.get(MASK) is not None:
            raise LinkError(masks.LATE_MASK)
        records = np.empty(self.width, self.records)
        records["reward"], records["seen"] = rewards, self.seen
        records["status"] = np.where(terminated, TERMINATED, ended * TRUNCATED)
        records["has_info"] = len(infos) > 0
        if self.is_same_step:
            self.is_fresh = ended
            for row in slots[ended[slots]].tolist():
                records["seen"][row] = np.frombuffer(self.encode_final(row), BYTE)
        else:
            self.has_ended = ended
        return bytes(records[slots].tobytes())

    def fill_in(self, actions: Any, action: Any) -> None:
        """Makes every copy fit to be stepped, and gives it `action`, or else the first that its mask allows."""
        if self.reset_some and self.has_ended.any():
            self.restart(np.flatnonzero(self.has_ended), {})
        actions[:] = action
        if self.masks:
            ends = list(itertools.accumulate(self.actions.counts))
            firsts = np.stack([flags.argmax(1) for flags in np.split(self.flags, ends[:-1], 1)], 1)
            choices = firsts.astype(INT64 if isinstance(self.actions, Indices) else FLOAT32).view(BYTE)
            actions[:, : choices.shape[1]] = choices

    def encode_final(self, row: int) -> bytes:
        """The last observation of an episode whose copy has already started the next."""
        info = info_of(self.infos, row)
        observation = info.get("final_obs", info.get("final_observation"))
        if observation is None:
            raise LinkError('its autoreset mode is SAME_STEP, but an episode ended with no `info["final_obs"]`')
        encoded = self.observations.encode(observation)
        if not self.masks:
            return encoded
        # A method can only speak of the new episode.
        last = self.masks.everything if self.ask_masks else self.masks.encode_last(observation, info.get("final_info"))
        return encoded + last

    def keep_info(self, slots: Any) -> None:
        """That of an episode's last step may be asked for after the other copies have moved on."""
        self.kept_info.update({slot: self.latest_info(slot) for slot in slots.tolist()})

    def info_numbers(self, slot: int) -> list[tuple[str, float]]:
        return self.latest_info(slot) if self.is_live[slot] else self.kept_info.get(slot, [])

    def latest_info(self, slot: int) -> list[tuple[str, float]]:
        info = info_of(self.infos, slot)
        has_restarted = "final_obs" in info or "final_observation" in info
        return info_numbers((info.get("final_info") or {}) if has_restarted else info)

    def step_limit(self) -> int | None:
        """The one that it is known to apply."""
        base = self.env.unwrapped
        spec = getattr(base, "spec", None)
        registered = spec and (spec.kwargs.get("max_episode_steps") or spec.max_episode_steps)
        limit = getattr(base, "max_episode_steps", registered)
        return limit if isinstance(limit, int) and limit > 0 else None


def mask_method(env: Any) -> Any:
    """A call that gives a mask for each copy, if it or its copies have `action_masks()`."""
    for layer in layers(env):
        if callable(getattr(layer, "action_masks", None)):
            return layer.action_masks
    base = env.unwrapped
    # Asking for an attribute that is missing ends the processes of an AsyncVectorEnv.
    can_ask = autoreset.takes_seed_list(env) and hasattr(gymnasium.Env, "has_wrapper_attr")
    if can_ask and all(base.call("has_wrapper_attr", "action_masks")):
        return lambda: base.call("action_masks")
    return None
