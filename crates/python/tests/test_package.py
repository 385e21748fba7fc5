"""The installed wheel, used as a user would."""

import json
import os
import signal
import subprocess
import sys
import threading
import traceback
from pathlib import Path

import bellows_rl
import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
QUICK = {"rollout_size": 256, "epochs": 4, "learning_rate": 0.003, "hidden": [16]}


class Recall(gym.Env):
    """The third step pays for naming the sign that the first one showed."""

    observation_space = spaces.Dict({"sign": spaces.Box(-1, 1, (1,)), "time": spaces.Discrete(4)})
    action_space = spaces.Discrete(2)

    def __init__(self, fail_at=None, failure=None):
        self.steps, self.fail_at, self.failure = 0, fail_at, failure

    def observe(self):
        return {"sign": np.float32([(self.time == 0) * (2 * self.answer - 1)]), "time": self.time}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time, self.answer = 0, int(self.np_random.integers(2))
        return self.observe(), {}

    def step(self, action):
        self.time, self.steps = self.time + 1, self.steps + 1
        if self.steps == self.fail_at:
            raise self.failure
        return self.observe(), float(self.time == 3 and action == self.answer), self.time == 3, False, {}


def bellows(*words):
    """The command, with nothing but the virtual environment on the path."""
    folder = Path(sys.executable).parent
    done = subprocess.run([folder / "bellows", *words], capture_output=True, text=True, env={"PATH": str(folder)}, check=False)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def same_policy(first, second):
    return Path(first, "last.safetensors").read_bytes() == Path(second, "last.safetensors").read_bytes()


def test_three_lines_train_on_an_object_and_act():
    env = gym.make("CartPole-v1")
    run = bellows_rl.train("ppo", env)
    observation, steps, is_over = env.reset(seed=1)[0], 0, False
    while not is_over:
        observation, _, ended, cut, _ = env.step(run.policy.predict(observation)[0])
        steps, is_over = steps + 1, ended or cut
    assert run.summary["eval"]["mean"] >= 475 and steps >= 475
    assert run.policy.predict(np.zeros((5, 4)))[0].shape == (5,)
    assert "srcdoc" in run._repr_html_()
    with pytest.raises(ValueError, match="shape"):
        run.policy.predict(np.zeros(3))


def test_the_command_trains_and_studies():
    assert bellows("train", "dqn", "--json")["eval"]["mean"] >= 475
    found = bellows("study", "q-learning", "--env", "gym:FrozenLake-v1", "--seeds", "2", "--steps", "500", "--json")
    assert len(found["arms"][0]["scores"]) == 2


def test_either_side_evaluates_and_resumes_the_runs_of_the_other():
    own = bellows_rl.train("ppo", gym.make("Pendulum-v1"), steps=1000, out="own", preset="general", **QUICK)
    assert bellows("eval", "own", "--json")["mean"] == own.summary["eval"]["mean"]
    bellows("resume", "own", "--steps", "2000", "--json")
    bellows("train", "ppo", "--config", "own/config.toml", "--steps", "1000", "--out", "theirs", "--json")
    theirs = bellows_rl.load("theirs").resume(steps=2000)
    assert same_policy("own", "theirs") and theirs.evaluate()["mean"] == theirs.summary["eval"]["mean"]
    theirs.export("policy.onnx")
    assert Path("policy.onnx").stat().st_size > 0


def test_an_environment_that_differs_from_its_id_is_not_taken_for_it():
    run = bellows_rl.train("ppo", gym.make("Pendulum-v1", g=1.0), steps=300, out="moon", **QUICK)
    assert run.env_id == "python:PendulumEnv"
    with pytest.raises(ValueError, match="pass it as `env`"):
        bellows_rl.load("moon").evaluate()


def test_a_policy_with_memory_acts_on_a_batch_through_its_state():
    run = bellows_rl.train("ppo", lambda: Recall(), steps=8000, memory=8, settings={"env.count": 2}, **QUICK)
    assert run.summary["eval"]["mean"] == 1
    state = None
    for signs in ([1, -1], [-1, 1]):
        for time in range(3):
            seen = {"sign": np.float32([[sign * (time == 0)] for sign in signs]), "time": np.array([time] * 2)}
            actions, state = run.policy.predict(seen, state, np.array([time == 0] * 2))
        assert list(actions) == [sign > 0 for sign in signs]


@pytest.mark.parametrize("mode", ["sync", "vector_entry_point"])
def test_a_vector_environment_is_one_batch(mode):
    envs = gym.make_vec("CartPole-v1", 8, vectorization_mode=mode)
    assert bellows_rl.train("ppo", envs, steps=30_000, **QUICK).summary["eval"]["mean"] > 100


@pytest.mark.parametrize("failure", [ZeroDivisionError("the pump broke"), KeyboardInterrupt(), SystemExit(3)])
def test_an_exception_comes_back_after_the_run_is_saved(failure):
    with pytest.raises(type(failure)) as caught:
        bellows_rl.train("ppo", Recall(700, failure), steps=1500, out="broken", **QUICK)
    assert caught.value is failure and "step" in [frame.name for frame in traceback.extract_tb(caught.tb)]
    told = []
    resumed = bellows_rl.load("broken").resume(Recall(), callback=lambda event: told.append(event.steps))
    assert min(told) >= 699 and resumed.summary["steps"] == 1500


def test_a_callback_logs_stops_and_raises():
    def on_event(event):
        event.log("twice", 2 * event.steps)
        if event.kind == "episode" and event.episodes == 5:
            event.stop()

    run = bellows_rl.train("ppo", Recall(), callback=on_event)
    assert run.summary["steps"] == 15 and "twice,30" in (run.folder / "info.csv").read_text()
    with pytest.raises(KeyError):
        bellows_rl.train("ppo", Recall(), callback=lambda event: event.values["nothing"], out="raised")
    assert bellows_rl.load("raised").resume(Recall(), steps=30).summary["steps"] == 30


@pytest.mark.parametrize("work", [bellows_rl.train, bellows_rl.study])
def test_ctrl_c_from_another_thread_stops_a_built_in_task(work):
    def interrupt():
        while not list(Path().glob("long/**/episodes.csv")):
            threading.Event().wait(0.01)
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        work("dqn", "CartPole-v1", steps=10**9, out="long")
    assert list(Path().glob("long/**/policy.safetensors"))


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"gama": 0.9}, "did you mean `gamma`"),
        ({"n_steps": 64}, "here it is `rollout_size`"),
        ({"gamma": 2}, "must be from 0 to 1"),
        ({"gamma": object()}, "`gamma` must be a number"),
        ({"steps": -1}, "`steps` must be a whole number"),
        ({"settings": {"env.count": 2}}, "pass a function"),
    ],
)
def test_a_wrong_setting_is_a_value_error_and_writes_nothing(keywords, message):
    with pytest.raises(ValueError, match=message):
        bellows_rl.train("ppo", Recall(), **keywords)
    assert not Path("runs").exists()


def test_a_study_a_search_and_the_checker_take_a_function(capsys):
    found = bellows_rl.study("ppo", Recall, seeds=2, vary="gamma=0.5,0.9", steps=300, **QUICK)
    assert [len(arm["scores"]) for arm in found.summary["arms"]] == [2, 2] and "srcdoc" in found._repr_html_()
    assert bellows_rl.tune("q-learning", Recall, trials=2, seeds=2, steps=200).folder.exists()
    assert bellows_rl.check_env(Recall())["faults"] == [] and "no fault found" in capsys.readouterr().out


class Shifted(gym.Env):
    """Pays for naming the observation, in spaces that do not start at 0. The last action is never allowed."""

    observation_space = spaces.Discrete(2, start=2)
    action_space = spaces.Discrete(3, start=2)

    def action_masks(self):
        return [True, True, False]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.shown = int(self.np_random.integers(2, 4))
        return self.shown, {}

    def step(self, action):
        return self.shown, float(action == self.shown), True, False, {}


def test_a_loaded_policy_is_right_about_its_spaces_or_refuses():
    run = bellows_rl.train("q-learning", Shifted(), steps=500)
    with pytest.raises(ValueError, match="pass it as `env`"):
        _ = bellows_rl.load(run).policy
    policy = bellows_rl.load(run, Shifted).policy
    assert [policy.predict(shown)[0] for shown in (2, 3)] == [2, 3]
    assert policy.predict(2, action_masks=[0, 0, 1])[0] == 4
    with pytest.raises(ValueError, match="allows no action"):
        policy.predict(2, action_masks=[0, 0, 0])


def test_the_state_of_another_policy_is_refused():
    first, second = (bellows_rl.train("dqn", "CartPole-v1", steps=9, frames=frames).policy for frames in (2, 3))
    with pytest.raises(ValueError, match="another policy"):
        second.predict(np.zeros(4), first.predict(np.zeros(4))[1])
