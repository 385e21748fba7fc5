"""What a caller in the link's own process relies on. The argument holds policies' spaces, as Rust describes them."""

import json
import random
import struct
import sys
import unittest

import gymnasium
import numpy as np
import vectors
from bellows_link.errors import LinkError
from bellows_link.in_process import InProcess
from bellows_link.translator import Translator
from gymnasium import spaces

DESCRIBED = json.loads(sys.argv.pop())
MAKE = {"name": "", "kwargs": "{}", "step_limit": 0, "seed": 0, "draws": False, "seeks_masks": True, "keeps_pictures": True}
callers_own = np.random.default_rng(1)


def call(link, method, **arguments):
    return link.answer(2, json.dumps([method, arguments]).encode())


def opened(source, **arguments):
    link = InProcess(source)
    call(link, "make", **{**MAKE, **arguments})
    return link


class Dice(gymnasium.Env):
    observation_space, action_space = spaces.Box(0, 1, (3,)), spaces.Discrete(2)
    failure = ValueError("own")
    is_closed = False

    def reset(self, **_):
        return [random.random(), np.random.rand(), np.random.default_rng().random()], {}

    def step(self, action):
        raise self.failure

    def close(self):
        self.is_closed = True


class Links(unittest.TestCase):
    def test_seeds_hold_and_the_caller_s_generators_come_back(self):
        def state():
            return random.getstate(), np.random.get_state()[1].tolist(), random.seed, callers_own.bit_generator.state

        before, first, second = state(), opened(Dice), opened(Dice())
        self.assertEqual(*[link.answer(0, struct.pack("<II", 0, 7)) for link in (first, second)])
        first.close()
        second.close()
        self.assertEqual(state(), before)
        self.assertIs(np.random.bit_generator.randbits.__self__.__class__, random.SystemRandom)
        stock = opened("CartPole-v1")
        stock.answer(0, bytes(8))
        self.assertEqual(state(), before)

    def test_only_what_the_link_built_is_closed_or_changed(self):
        given, built = gymnasium.wrappers.TimeLimit(Dice(), 5), Dice()
        for source in (given, lambda: built):
            call(opened(source, step_limit=9), "close")
        self.assertEqual((given.env.is_closed, given._max_episode_steps, built.is_closed), (False, 5, True))

    def test_an_exception_is_the_environment_s_own(self):
        link = opened(Dice)
        with self.assertRaises(ValueError) as caught:
            link.answer(1, bytes(12))
        link.close()
        self.assertIs(caught.exception, Dice.failure)

    def test_forked_copies_draw_their_own_numbers(self):
        link = opened(lambda: gymnasium.vector.AsyncVectorEnv([Dice] * 2, context="fork"))
        seen = np.frombuffer(link.answer(0, struct.pack("<4I", 0, 7, 1, 8)), np.float32)
        link.close()
        self.assertNotEqual(seen[2], seen[5])

    def test_a_vector_object_serves_one_link_at_a_time(self):
        env = vectors.counters("wrapped")
        link = opened(env)
        self.assertRaisesRegex(LinkError, "pass a function", opened, env)
        link.close()
        opened(env).close()


class Translators(unittest.TestCase):
    def test_a_box_is_one_observation_or_rows(self):
        plain, rows = Translator(DESCRIBED["box"]), np.arange(8, dtype=np.float32).reshape(2, 4)
        for one in (rows[0], [0, 1, 2, 3], rows[0].reshape(2, 2)):
            self.assertEqual(plain.encode(one), (rows[0].tobytes(), False))
        for batch in (rows, rows[:1], rows.reshape(2, 2, 2)):
            self.assertEqual(plain.encode(batch), (batch.tobytes(), True))
        self.assertRaisesRegex(LinkError, "takes 4 numbers", plain.encode, [1, 2])
        self.assertRaisesRegex(LinkError, "without masks", plain.encode, rows[0], [1, 1])
        self.assertEqual(plain.decode(struct.pack("<Q", 1), False), 1)
        refined = Translator(DESCRIBED["box"], spaces.Box(0, 9, (1, 4)), spaces.Discrete(2, start=5))
        self.assertEqual([refined.encode(given)[1] for given in (rows[:1], rows[:, None])], [False, True])
        self.assertEqual(refined.decode(struct.pack("<QQ", 1, 0), True).tolist(), [6, 5])
        self.assertRaisesRegex(LinkError, "is not the one", Translator, DESCRIBED["box"], spaces.Discrete(4))

    def test_an_index_and_a_mixed_action(self):
        plain, action = Translator(DESCRIBED["index"]), struct.pack("<3f", 1, 2, 0.5)
        self.assertEqual(plain.encode(np.int64(5)), (struct.pack("<Q", 5), False))
        self.assertEqual(plain.encode(np.array([5, 0])), (struct.pack("<QQ", 5, 0), True))
        self.assertRaisesRegex(LinkError, "needs the observation space", plain.encode, (1, 2))
        self.assertEqual(plain.decode(action * 2, True).tolist(), [[1, 2, 0.5]] * 2)
        pair = spaces.Tuple([spaces.Discrete(2), spaces.Discrete(3)])
        refined = Translator(DESCRIBED["index"], pair, spaces.Dict(gear=pair, push=spaces.Box(0, 1, (1,))))
        self.assertEqual(refined.encode((1, 2)), (struct.pack("<Q", 5), False))
        self.assertEqual(refined.encode((np.array([1, 0]), np.array([2, 1]))), (struct.pack("<QQ", 5, 1), True))
        self.assertEqual(refined.decode(action, False), {"gear": (1, 2), "push": [0.5]})
        self.assertEqual(refined.decode(action * 2, True)["push"].shape, (2, 1))

    def test_fields_are_found_by_name_and_a_mask_follows_them(self):
        space = spaces.Dict({"arm": spaces.Tuple([spaces.Box(0, 1, (2,))]), "door.left": spaces.Discrete(3)})
        one, inputs = {"door.left": 2, "arm": ([0.5, 1],)}, struct.pack("<2fq", 0.5, 1, 2)
        batch = {"door.left": np.array([2, 2]), "arm": (np.array([[0.5, 1]] * 2),)}
        for translator in (Translator(DESCRIBED["fields"]), Translator(DESCRIBED["fields"], space)):
            self.assertEqual(translator.encode(one), (inputs + b"\1\1\1\1", False))
            self.assertEqual(translator.encode({**one, "action_mask": [0, 1, 1, 0]}), (inputs + b"\0\1\1\0", False))
            for rows in (batch, [one, one]):
                encoded = translator.encode(rows, np.array([[0, 1, 1, 0], [1, 0, 0, 1]]))
                self.assertEqual(encoded, (inputs + b"\0\1\1\0" + inputs + b"\1\0\0\1", True))
            self.assertRaisesRegex(LinkError, "lacks the field `door.left`", translator.encode, {"arm": one["arm"]})
            action = translator.decode(struct.pack("<2f", 1, 0), False)
            self.assertEqual((action.tolist(), action.dtype), ([1, 0], np.int64))


unittest.main()
