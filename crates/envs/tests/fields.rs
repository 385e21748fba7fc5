//! Observations made of named fields: their storage, their contract and their stepping.

mod stepping;

use std::{thread, time::Duration};

use bellows_envs::{
    Batch, Collector, Elements, Env, Field, FieldKind, Purpose, Record, Runner, Seed, Space, Spec,
    Status, Step, Stream, SyncVecEnv, Value, check,
};
use rand::RngExt;

fn fields() -> Vec<Field> {
    vec![
        Field::floats("position", &[2]).within(-1.0, 1.0),
        Field::bytes("picture", &[2, 3]),
        Field::integers("steps", &[]).within(0.0, 5.0),
        Field::categories("doors", &[2, 3]),
    ]
}

fn draw(seen: &mut Record, stream: &mut Stream) {
    seen.floats_mut("position").fill_with(|| stream.random_range(-1.0..1.0));
    seen.bytes_mut("picture").fill_with(|| stream.random());
    seen.integers_mut("doors")[1] = stream.random_range(0..3);
}

/// Shows random fields for five steps, and calls `quirk` after each.
struct Room {
    seen: Record,
    quirk: fn(&mut Record),
}

fn room(quirk: fn(&mut Record)) -> Box<dyn Env> {
    Box::new(Room { seen: Record::new(&fields()), quirk })
}

impl Env for Room {
    fn spec(&self) -> Spec {
        Spec { observations: Space::Fields(fields()), actions: Space::Discrete(2), step_limit: 5 }
    }

    fn reset(&mut self, stream: &mut Stream) {
        draw(&mut self.seen, stream);
        self.seen.integers_mut("steps")[0] = 0;
    }

    fn step(&mut self, _: Value<'_>, stream: &mut Stream) -> Step {
        draw(&mut self.seen, stream);
        self.seen.integers_mut("steps")[0] += 1;
        (self.quirk)(&mut self.seen);
        Step { reward: 0.0, status: Status::Running }
    }

    fn observation(&self) -> Value<'_> {
        self.seen.value()
    }
}

#[test]
fn a_batch_behaves_as_a_list_of_its_rows() {
    let mut stream = Seed(0).stream(Purpose::Exploration);
    let mut batch = Batch::zeros(&Space::Fields(fields()), 3);
    let mut list = vec![Record::new(&fields()); 3];
    for _ in 0..500 {
        let mut seen = Record::new(&fields());
        draw(&mut seen, &mut stream);
        let row = stream.random_range(0..=list.len());
        match stream.random_range(0..20) {
            0 => {
                batch.clear();
                list.clear();
            }
            1..5 => {
                batch.push(seen.value());
                list.push(seen);
            }
            _ => {
                batch.put(row, Batch::from(seen.value()).get(0));
                list.splice(row..list.len().min(row + 1), [seen]);
            }
        }
        assert_eq!(batch.len(), list.len());
        assert!(batch.iter().eq(list.iter().map(Record::value)));
    }
}

#[test]
fn a_row_is_read_by_name_and_compared_by_its_elements() {
    let mut seen = Record::new(&fields());
    seen.bytes_mut("picture")[5] = 200;
    assert_eq!(seen.row().get("picture"), Some(Elements::Bytes(&[0, 0, 0, 0, 0, 200])));
    assert_eq!(seen.row().get("sound"), None);
    assert_ne!(seen.value(), Record::new(&fields()).value());
    assert_eq!(Record::from(seen.row()), seen);
}

#[test]
#[should_panic(expected = "the observation has no field `picture` of floats")]
fn writing_a_field_as_another_type_names_it() {
    Record::new(&fields()).floats_mut("picture");
}

#[test]
#[should_panic(expected = "not of this batch's space")]
fn a_batch_refuses_other_fields() {
    let [own, other] = ["a", "b"].map(|name| vec![Field::floats(name, &[1])]);
    Batch::new(&Space::Fields(own)).push(Record::new(&other).value());
}

#[test]
fn a_stored_byte_takes_one_byte() {
    let mut seen = Record::new(&[Field::bytes("picture", &[100, 100])]);
    seen.bytes_mut("picture").fill(255);
    let batch = Batch::from(seen.value());
    let stored = rmp_serde::to_vec_named(&batch).unwrap();
    assert!(stored.len() < 10_100, "{}", stored.len());
    assert_eq!(rmp_serde::from_slice::<Batch>(&stored).unwrap(), batch);
}

#[test]
fn a_space_tells_its_fields() {
    assert_eq!(
        Space::Fields([fields(), vec![Field::category("key", 4)]].concat()).to_string(),
        "{position: 2 floats, picture: 2x3 bytes, steps: 1 integer, doors: 2 labels of 5 \
         categories in all, key: one of 4}"
    );
}

#[test]
fn a_faulty_space_is_refused_by_the_name_of_the_field() {
    let spec = |observations, actions| Spec { observations, actions, step_limit: 1 };
    let floats = |shape: &[usize]| Field::floats("a", shape);
    let problems = [
        (vec![], "is empty"),
        (vec![floats(&[1]), floats(&[2])], "has the field `a` twice"),
        (vec![floats(&[3, 0])], "`a`, which is empty"),
        (vec![floats(&[usize::MAX; 2])], "numbers, more than the limit of 100000"),
        (vec![floats(&[1]).within(2.0, 1.0)], "`a`, which bounds component 0 from 2 to 1"),
        (vec![Field { shape: vec![2], ..floats(&[1]).within(0.0, 1.0) }], "but 1 lower bounds"),
        (vec![Field { kind: FieldKind::Categories(vec![2]), ..floats(&[3]) }], "but 1 counts"),
        (vec![Field::categories("a", &[2, 0])], "`a`, which has an element with no category"),
        (vec![Field::category("a", 2).within(0.0, 1.0)], "has both categories and bounds"),
        (vec![Field::category("a", 100_001)], "`a`, which has 100001 categories, more than"),
        (vec![floats(&[99_999]), Field::category("b", 2)], "100000; the field `a` has 99999"),
    ];
    for (fields, problem) in problems {
        let error = spec(Space::Fields(fields), Space::Discrete(2)).check().unwrap_err();
        assert!(error.starts_with("the observation space") && error.contains(problem), "{error}");
    }
    let error = spec(Space::Discrete(2), Space::Fields(fields())).check().unwrap_err();
    assert!(error.starts_with("the action space has fields, which only observations"), "{error}");
}

#[test]
fn a_faulty_observation_is_refused_by_the_name_of_the_field() {
    fn reshape(seen: &mut Record, change: fn(&mut Vec<Field>)) {
        let mut fields = fields();
        change(&mut fields);
        *seen = Record::new(&fields);
    }
    type Quirk = fn(&mut Record);
    let faults: [(Quirk, &str); 8] = [
        (|seen| seen.floats_mut("position")[1] = f32::NAN, "`position` has NaN at index 1"),
        (|seen| seen.integers_mut("doors")[0] = 2, "`doors` has 2 at index 0, which is not one"),
        (|seen| seen.integers_mut("doors")[1] = -1, "`doors` has -1 at index 1"),
        (|seen| reshape(seen, |all| all[1].shape = vec![5]), "5 bytes, but its space has 6 bytes"),
        (|seen| reshape(seen, |all| all[2].kind = FieldKind::Floats), "`steps` has 1 floats, but"),
        (|seen| reshape(seen, |all| all.truncate(3)), "`doors` is missing"),
        (|seen| reshape(seen, |all| all.swap(0, 1)), "`position` is out of order"),
        (|seen| reshape(seen, |all| all.push(Field::bytes("x", &[]))), "`x` is not in the space"),
    ];
    for (quirk, problem) in faults {
        let mut runner = Runner::start(room(quirk), Seed(0).stream(Purpose::Test(0))).unwrap();
        let error = runner.step(Value::Index(0)).unwrap_err();
        assert!(error.to_string().contains(problem), "{error}");

        let make = || room(quirk);
        let mut collector = stepping::start(&make, 1, Seed(0));
        let stepped = collector.step(0..1, &Batch::Indices(vec![0]));
        assert_eq!(stepped.and_then(|()| collector.take(0, Value::Index(0)).map(drop)), Err(error));
    }
}

#[test]
fn the_checker_passes_sound_fields_and_finds_one_out_of_bounds() {
    assert_eq!(check(&|| room(|_| ())), Ok(()));
    assert_eq!(
        check(&|| room(|seen| seen.integers_mut("steps")[0] += 1)).unwrap_err().to_string(),
        "in step 3 of episode 1, component 0 of the observation's field `steps` is 6, outside its \
         bounds 0 to 5"
    );
}

/// Steps four copies together, twelve times.
fn play(collector: &mut Collector<'_>, actions: &Batch) {
    for _ in 0..12 {
        collector.start_episodes().unwrap();
        collector.step(0..4, actions).unwrap();
        for copy in 0..4 {
            collector.take(copy, actions.get(copy)).unwrap();
        }
    }
}

#[test]
fn threads_change_no_field() {
    let [alone, shared] = [1, 3].map(|threads| {
        let slow = || room(|_| thread::sleep(Duration::from_micros(100)));
        let envs = SyncVecEnv::new(slow, 4).with_threads(threads);
        let mut collector = Collector::new(Box::new(envs), Seed(0));
        play(&mut collector, &Batch::Indices(vec![0; 4]));
        collector.observations().clone()
    });
    assert_eq!(alone, shared);
    assert_ne!(alone.get(0), alone.get(1));
}

#[test]
fn stepping_allocates_nothing() {
    let (make, actions) = (|| room(|_| ()), Batch::Indices(vec![0; 4]));
    let mut collector = stepping::start(&make, 4, Seed(0));
    assert_eq!(allocation_counter::measure(|| play(&mut collector, &actions)).count_total, 0);
}

#[test]
fn a_collector_resumes_in_the_middle_of_an_episode() {
    let make = || room(|_| ());
    let [mut first, mut second] = [0, 1].map(|seed| stepping::start(&make, 1, Seed(seed)));
    stepping::step(&mut first, 0, Value::Index(1));
    let saved = rmp_serde::to_vec_named(&first.save()).unwrap();
    assert_eq!(second.restore(rmp_serde::from_slice(&saved).unwrap()), Ok(true));
    let action = Value::Index(0);
    assert_eq!(stepping::step(&mut first, 0, action), stepping::step(&mut second, 0, action));
}
