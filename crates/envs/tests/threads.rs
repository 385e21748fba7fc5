//! Batches of copies on other threads than the one that made them.

use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex};
use std::thread::{self, ThreadId};
use std::time::Duration;

use bellows_envs::{
    Batch, CartPole, Collector, Env, EnvError, Factory, MakeEnv, Outcomes, Purpose, Seed, Space,
    Spec, Status, Step, Stream, SyncVecEnv, Value, VecEnv, VecRunner, gym::GymVecEnv,
};
use rand::RngExt;

const COUNT: usize = 8;
const ALL: [usize; COUNT] = [0, 1, 2, 3, 4, 5, 6, 7];
const COSTLY: Duration = Duration::from_micros(100);
/// More calls than it takes to find that they are costly.
const WARM_UP: usize = 8;

const FAIL: f32 = -1.0;
const PANIC_ON_A_WORKER: f32 = -2.0;

/// The threads that the copies of a batch have run on.
#[derive(Default)]
struct Visitors {
    threads: Mutex<HashSet<ThreadId>>,
    arrival: Condvar,
    /// Whether a copy waits for a second thread, so that no test depends on how soon one wakes.
    waits_for_two: AtomicBool,
}

impl Visitors {
    fn visit(&self) {
        let mut threads = self.threads.lock().unwrap();
        threads.insert(thread::current().id());
        self.arrival.notify_all();
        let is_alone = |threads: &mut HashSet<_>| {
            threads.len() < 2 && self.waits_for_two.load(Ordering::Relaxed)
        };
        drop(self.arrival.wait_timeout_while(threads, Duration::from_secs(5), is_alone));
    }

    fn expect_two(&self) {
        self.threads.lock().unwrap().clear();
        self.waits_for_two.store(true, Ordering::Relaxed);
    }

    fn threads(&self) -> HashSet<ThreadId> {
        self.threads.lock().unwrap().clone()
    }
}

/// A random walk that takes its time. The second number of an action names the copy.
struct Walk {
    position: [f32; 1],
    failure: Option<String>,
    caller: ThreadId,
    visitors: Arc<Visitors>,
}

impl Env for Walk {
    fn spec(&self) -> Spec {
        let space = |size| Space::Box { low: vec![-1e6; size], high: vec![1e6; size] };
        Spec { observations: space(1), actions: space(2), step_limit: 100 }
    }

    fn reset(&mut self, stream: &mut Stream) {
        self.visitors.visit();
        thread::sleep(COSTLY);
        self.position = [stream.random()];
    }

    fn step(&mut self, action: Value<'_>, stream: &mut Stream) -> Step {
        self.visitors.visit();
        thread::sleep(COSTLY);
        let (push, copy) = (action.vector()[0], action.vector()[1]);
        if push == PANIC_ON_A_WORKER && thread::current().id() != self.caller {
            panic!("the walk fell over");
        }
        self.failure = (push == FAIL).then(|| format!("copy {copy}"));
        self.position[0] += push * stream.random::<f32>();
        Step { reward: stream.random(), status: Status::terminated_if(stream.random_bool(0.4)) }
    }

    fn observation(&self) -> Value<'_> {
        Value::Vector(&self.position)
    }

    fn shaped_reward(&self) -> Option<f64> {
        Some(f64::from(self.position[0]))
    }

    fn failure(&self) -> Option<String> {
        self.failure.clone()
    }
}

/// A batch of walks with its buffers.
struct Walks {
    envs: SyncVecEnv<'static>,
    streams: Vec<Stream>,
    outcomes: Outcomes,
    visitors: Arc<Visitors>,
}

fn streams() -> Vec<Stream> {
    ALL.map(|copy| Seed(7).stream(Purpose::Training(copy as u64))).into()
}

impl Walks {
    fn warmed_up(threads: usize) -> Self {
        let (visitors, caller) = (Arc::<Visitors>::default(), thread::current().id());
        let shared = visitors.clone();
        let make = move || -> Box<dyn Env> {
            let visitors = shared.clone();
            Box::new(Walk { position: [0.0], failure: None, caller, visitors })
        };
        let envs = SyncVecEnv::new(make, COUNT).with_threads(threads);
        let outcomes = Outcomes::new(envs.spec(), COUNT);
        let mut walks = Self { envs, streams: streams(), outcomes, visitors };
        for _ in 0..WARM_UP {
            walks.reset(&ALL);
            walks.step(&ALL, [1.0; COUNT]).unwrap();
        }
        walks
    }

    fn reset(&mut self, copies: &[usize]) {
        self.envs.reset(copies, &mut self.streams, &mut self.outcomes.observations).unwrap();
    }

    fn step(&mut self, copies: &[usize], pushes: [f32; COUNT]) -> Result<(), EnvError> {
        let values = ALL.iter().flat_map(|&copy| [pushes[copy], copy as f32]).collect();
        let actions = Batch::Vectors { size: 2, values };
        self.envs.step(copies, &actions, &mut self.streams, &mut self.outcomes)
    }

    /// Every buffer, in a text that tells any two finite numbers apart.
    fn state(&self) -> String {
        format!("{:?} {:?}", self.outcomes, self.streams)
    }
}

#[test]
fn batches_and_their_makers_are_send() {
    fn is_send<T: Send>() {}
    is_send::<Box<dyn VecEnv>>();
    is_send::<SyncVecEnv<'_>>();
    is_send::<GymVecEnv>();
    is_send::<VecRunner>();
    is_send::<Collector<'_>>();
    is_send::<MakeEnv<'_>>();
    is_send::<Factory>();
}

#[test]
fn any_number_of_threads_gives_the_same_bits() {
    let play = |threads| {
        let (mut walks, mut stream) =
            (Walks::warmed_up(threads), Seed(1).stream(Purpose::Exploration));
        let mut states = Vec::new();
        for _ in 0..40 {
            let mut copies =
                Vec::from_iter(ALL.into_iter().rev().filter(|_| stream.random_bool(0.7)));
            walks.step(&copies, stream.random()).unwrap();
            states.push(walks.state());
            copies.retain(|&copy| walks.outcomes.steps[copy].status == Status::Terminated);
            walks.reset(&copies);
            states.push(walks.state());
        }
        states
    };
    let expected = play(1);
    for threads in [0, 2, 3, 100] {
        assert_eq!(play(threads), expected, "{threads} threads");
    }
}

#[test]
fn the_error_is_that_of_the_lowest_copy() {
    let pushes = [1.0, 1.0, FAIL, 1.0, 1.0, FAIL, 1.0, FAIL];
    for copies in [ALL, [5, 6, 0, 2, 1, 7, 3, 4]] {
        let states = [1, 2, 8].map(|threads| {
            let mut walks = Walks::warmed_up(threads);
            assert_eq!(walks.step(&copies, pushes), Err(EnvError::Failed("copy 2".into())));
            walks.state()
        });
        assert!(states.iter().all(|state| *state == states[0]), "{states:#?}");
    }
}

fn assert_calls_use_the_caller_and_one_more() {
    let mut walks = Walks::warmed_up(2);
    walks.visitors.expect_two();
    walks.step(&ALL, [1.0; COUNT]).unwrap();
    let steppers = walks.visitors.threads();
    assert_eq!(steppers.len(), 2);
    assert!(steppers.contains(&thread::current().id()));

    walks.visitors.expect_two();
    walks.reset(&ALL);
    assert_eq!(walks.visitors.threads(), steppers);
}

#[test]
fn costly_steps_and_resets_are_shared() {
    assert_calls_use_the_caller_and_one_more();
}

#[test]
fn the_caller_may_belong_to_another_pool() {
    // A thread stays in such a pool for life, so the test's own thread is kept out of it.
    let caller = thread::spawn(|| {
        let builder = rayon::ThreadPoolBuilder::new().num_threads(2).use_current_thread();
        let pool = builder.build().unwrap();
        assert_calls_use_the_caller_and_one_more();
        pool.join(
            assert_calls_use_the_caller_and_one_more,
            assert_calls_use_the_caller_and_one_more,
        );
    });
    caller.join().unwrap();
}

#[test]
fn a_limit_of_one_keeps_to_the_caller() {
    assert_eq!(Walks::warmed_up(1).visitors.threads(), HashSet::from([thread::current().id()]));
}

#[test]
fn a_panic_on_a_worker_reaches_the_caller() {
    let mut walks = Walks::warmed_up(2);
    walks.visitors.expect_two();
    let step = AssertUnwindSafe(|| walks.step(&ALL, [PANIC_ON_A_WORKER; COUNT]));
    assert_eq!(catch_unwind(step).unwrap_err().downcast_ref(), Some(&"the walk fell over"));
}

/// Starting a thread allocates, so this also shows that none is started.
#[test]
fn a_cheap_environment_allocates_nothing() {
    let mut envs = SyncVecEnv::new(|| Box::new(CartPole::default()), COUNT).with_threads(4);
    let (mut streams, mut outcomes) = (streams(), Outcomes::new(envs.spec(), COUNT));
    let actions = Batch::zeros(&envs.spec().actions, COUNT);
    envs.reset(&ALL, &mut streams, &mut outcomes.observations).unwrap();
    let allocations = allocation_counter::measure(|| {
        for _ in 0..10_000 {
            envs.step(&ALL, &actions, &mut streams, &mut outcomes).unwrap();
            envs.reset(&ALL, &mut streams, &mut outcomes.observations).unwrap();
        }
    });
    assert_eq!(allocations.count_total, 0);
}
