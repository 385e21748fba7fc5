//! The rules of Snake, the T-maze and tic-tac-toe.

use bellows_envs::{
    Batch, CliffWalking, Elements, Env, EnvEntry, EnvOptions, Purpose, Runner, Seed, Snake, Status,
    Step, TMaze, TicTacToe, Value, check, exact,
};

fn start(env: impl Env + 'static, seed: u64) -> Runner {
    Runner::start(Box::new(env), Seed(seed).stream(Purpose::Test(0))).unwrap()
}

fn step(runner: &mut Runner, action: usize) -> Step {
    runner.step(Value::Index(action)).unwrap()
}

/// The row and column of each cell that is marked as head, body, neck and fruit.
fn marks(snake: &Runner) -> [Vec<[i32; 2]>; 4] {
    let Value::Fields(row) = snake.observation() else { panic!("it shows fields") };
    let Some(Elements::Bytes(pixels)) = row.get("") else { panic!("it shows bytes") };
    std::array::from_fn(|channel| {
        let cells = (0..100).filter(|&cell| pixels[cell as usize * 4 + channel] == 1);
        cells.map(|cell| [cell / 10, cell % 10]).collect()
    })
}

/// Where turning left, going straight and turning right lead.
fn targets(snake: &Runner) -> [[i32; 2]; 3] {
    let [head, _, neck, _] = marks(snake);
    let ([row, column], [neck_row, neck_column]) = (head[0], neck[0]);
    let (down, across) = (row - neck_row, column - neck_column);
    [[row - across, column + down], [row + down, column + across], [row + across, column - down]]
}

/// The next cell of a closed tour: along the rows in turn, and back up the first column.
fn tour([row, column]: [i32; 2]) -> [i32; 2] {
    match (row % 2, column) {
        (_, 0) if row > 0 => [row - 1, 0],
        (0, 9) => [row + 1, 9],
        (0, _) => [row, column + 1],
        (_, 1) if row < 9 => [row + 1, 1],
        _ => [row, column - 1],
    }
}

/// A snake that has toured until it is `length` long, with its picture checked at every step.
fn grown(length: usize) -> Runner {
    let options = EnvOptions { step_limit: 10_000, ..EnvOptions::default() };
    let make = EnvEntry::find("snake").unwrap().factory(&options).unwrap();
    let mut snake = Runner::start(make(), Seed(0).stream(Purpose::Test(0))).unwrap();
    while snake.episode().score as usize + 3 < length {
        let ([head, body, _, fruit], ways) = (marks(&snake), targets(&snake));
        assert_eq!((head.len(), fruit.len()), (1, 1));
        assert_eq!(body.len(), snake.episode().score as usize + 2);
        assert!(!body.contains(&fruit[0]));
        let action = ways.iter().position(|&way| way == tour(head[0])).unwrap_or(0);
        assert_eq!(step(&mut snake, action).reward, f64::from(ways[action] == fruit[0]));
        let [new_head, _, new_neck, _] = marks(&snake);
        assert_eq!((new_head, new_neck), (vec![ways[action]], head));
    }
    snake
}

#[test]
fn a_snake_that_tours_the_board_fills_it() {
    let snake = grown(100);
    assert_eq!((snake.episode().score, snake.status()), (97.0, Status::Terminated));
}

#[test]
fn a_snake_dies_at_a_wall() {
    for seed in 0..20 {
        let mut snake = start(Snake::default(), seed);
        while targets(&snake)[1].iter().all(|place| (0..10).contains(place)) {
            assert_eq!(step(&mut snake, 1).status, Status::Running);
        }
        assert_eq!(step(&mut snake, 1), Step { reward: 0.0, status: Status::Terminated });
    }
}

#[test]
fn a_circling_snake_starves_unless_it_is_long_enough_to_bite_itself() {
    for (length, ending) in [(4, Status::Truncated), (5, Status::Terminated)] {
        let mut snake = grown(length);
        let fed = snake.episode().length;
        let is_inside = |way: [i32; 2]| way.iter().all(|place| (0..10).contains(place));
        let turn = if is_inside(targets(&snake)[0]) { 0 } else { 2 };
        while step(&mut snake, turn).status == Status::Running {}
        assert_eq!(snake.status(), ending);
        assert_eq!(snake.episode().length - fed == 100, ending == Status::Truncated);
    }
}

#[test]
fn a_snake_s_steps_and_resets_allocate_nothing() {
    let mut snake = start(Snake::default(), 0);
    let counted = allocation_counter::measure(|| {
        for turn in 0..1_000 {
            if step(&mut snake, turn % 7 % 3).status != Status::Running {
                snake.reset().unwrap();
            }
        }
    });
    assert_eq!(counted.count_total, 0);
}

#[test]
fn the_maze_shows_its_cue_once_and_pays_at_the_junction() {
    let mut cues = [0; 2];
    for seed in 0..100 {
        let mut maze = start(TMaze::new(30).unwrap(), seed);
        let goal = usize::from(maze.observation().vector()[1] == 1.0);
        assert_eq!(maze.observation().vector(), [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0]][goal]);
        cues[goal] += 1;
        for walked in 1..=30 {
            assert_eq!(step(&mut maze, walked % 2), Step { reward: 0.0, status: Status::Running });
            assert_eq!(maze.observation().vector(), [0.0, 0.0, f32::from(walked == 30)]);
        }
        let arm = seed as usize % 2;
        let reward = if arm == goal { 1.0 } else { -1.0 };
        assert_eq!(step(&mut maze, arm), Step { reward, status: Status::Terminated });
    }
    assert!(cues.iter().all(|&count| count > 35), "{cues:?}");
}

#[test]
fn the_maze_takes_its_length_from_the_options() {
    let entry = EnvEntry::find("TMaze-v0").unwrap();
    let make = |length| entry.factory(&EnvOptions { length, ..EnvOptions::default() });
    for length in [1, 30, 500] {
        assert_eq!(make(length).unwrap()().spec().step_limit, length as u64 + 1);
        assert_eq!(check(&make(length).unwrap()), Ok(()));
    }
    let error = make(0).err().unwrap().to_string();
    assert_eq!(error, "`env.length` is 0, but must be from 1 to 100000");
}

#[test]
fn the_best_score_at_tic_tac_toe_is_191_in_192() {
    let best = exact::best_score(&TicTacToe::default()).unwrap();
    assert!((best - 191.0 / 192.0).abs() < 1e-12 && format!("{best:.6}") == "0.994792", "{best}");
}

#[test]
fn every_state_has_its_observation() {
    let all = exact::observations(&TicTacToe::default()).unwrap();
    assert_eq!(all.len(), 19_683);
    let Value::Fields(row) = all.get(6_561 + 2 * 3) else { panic!("it shows fields") };
    assert_eq!(row.get("board"), Some(Elements::Integers(&[1, 0, 0, 0, 0, 0, 0, 2, 0])));
    assert_eq!(Value::Fields(row).mask().unwrap(), [0, 1, 1, 1, 1, 1, 1, 0, 1]);
    let cells = exact::observations(&CliffWalking::default());
    assert_eq!(cells, Some(Batch::Indices((0..48).collect())));
    assert_eq!(exact::observations(&Snake::default()), None);
}

#[test]
fn policies_for_tic_tac_toe_have_exact_scores_unless_they_break_the_mask() {
    let game = TicTacToe::default();
    let all = exact::observations(&game).unwrap();
    let masks = || all.iter().map(|seen| seen.mask().unwrap());
    // Of two random players the first wins 737 games in 1,260, and loses 363.
    let uniform = masks().flat_map(|mask| {
        let allowed = f64::from(mask.iter().sum::<u8>());
        mask.iter().map(move |&flag| f64::from(flag) / allowed)
    });
    let score = exact::expected_sampled_score(&game, &Vec::from_iter(uniform)).unwrap();
    assert!((score - 374.0 / 1_260.0).abs() < 1e-12, "{score}");

    let first_free = |mask: &[u8]| mask.iter().position(|&flag| flag == 1).unwrap_or(0);
    let expected = exact::expected_score(&game, &Vec::from_iter(masks().map(first_free))).unwrap();
    let (mut played, mut total) = (start(game.clone(), 0), 0.0);
    for _ in 0..4_000 {
        while played.status() == Status::Running {
            let action = first_free(played.observation().mask().unwrap());
            total += step(&mut played, action).reward;
        }
        played.reset().unwrap();
    }
    assert!((total / 4_000.0 - expected).abs() < 0.04, "{total} {expected}");

    assert_eq!(exact::expected_score(&game, &vec![4; all.len()]), None);
    assert_eq!(exact::expected_sampled_score(&game, &vec![1.0 / 9.0; 9 * all.len()]), None);
}
