"""Acting with a trained policy."""

from __future__ import annotations

from typing import Any

from bellows_rl import _native


class Policy:
    """The policy that a run kept."""

    def __init__(self, native: _native.Policy, spaces: tuple[Any, Any]) -> None:
        from bellows_link.errors import LinkError
        from bellows_link.translator import Translator

        self._act, self._has_state, self._fault = native.act, native.has_state(), LinkError
        try:
            self._translator = Translator(native.spaces(), *spaces)
        except LinkError as fault:
            raise ValueError(str(fault)) from None

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = True,
        action_masks: Any = None,
    ) -> tuple[Any, Any]:
        """The action for one observation, or the actions for a batch, and the state to pass next time.

        The state is None, unless the policy has `frames` or `memory`. `episode_start` says which
        observations start an episode. Without `deterministic`, a policy of pg or ppo draws its actions.
        """
        try:
            encoded, is_batch = self._translator.encode(observation, action_masks)
        except self._fault as fault:
            raise ValueError(str(fault)) from None
        starts = None
        if self._has_state and episode_start is not None:
            flags = episode_start if getattr(episode_start, "ndim", isinstance(episode_start, (list, tuple))) else [episode_start]
            starts = [row for row, is_start in enumerate(flags) if is_start]
        actions, state = self._act(encoded, state, starts, deterministic)
        return self._translator.decode(actions, is_batch), state
