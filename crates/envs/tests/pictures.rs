//! What viewers rely on in the built-in pictures.

use bellows_envs::{
    CATALOG, EnvEntry, EnvOptions, Outline, Point, Purpose, Runner, Seed, Shape, Space, Status,
    random_action,
};

fn points(shape: &Shape) -> &[Point] {
    match &shape.outline {
        Outline::Polygon(corners) => corners,
        Outline::Circle(centre, _) => std::slice::from_ref(centre),
    }
}

fn assert_inside(shapes: &[Shape], size: Point) {
    for point in shapes.iter().flat_map(points) {
        assert!((0..2).all(|axis| (-0.01..size[axis] + 0.01).contains(&point[axis])), "{point:?}");
    }
}

#[test]
fn figures_move_within_the_picture_and_keep_their_kinds() {
    for entry in CATALOG {
        let env = entry.factory(&EnvOptions::default()).unwrap()();
        let scenery = env.scenery().unwrap();
        assert_inside(&scenery.shapes, scenery.size);
        let mut runner = Runner::start(env, Seed(0).stream(Purpose::Test(0))).unwrap();
        let mut stream = Seed(0).stream(Purpose::Exploration);
        let first = runner.env().figures();
        let kinds = |shapes: &[Shape]| -> Vec<_> {
            shapes.iter().map(|shape| points(shape).len()).collect()
        };
        let (mut moved, mut vector) = (false, Vec::new());
        for _ in 0..1_000 {
            let mask = runner.observation().mask();
            let action = random_action(&runner.spec().actions, mask, &mut stream, &mut vector);
            let status = runner.step(action).unwrap().status;
            let figures = runner.env().figures();
            assert_inside(&figures, scenery.size);
            assert_eq!(kinds(&figures), kinds(&first), "{}", entry.id);
            moved |= figures != first;
            if status != Status::Running {
                runner.reset().unwrap();
            }
        }
        assert!(moved, "{}", entry.id);
    }
}

#[test]
fn the_scenery_of_any_lake_is_small() {
    let random = |map_size| EnvOptions { map_size, ..EnvOptions::default() };
    let given = |map| EnvOptions { map, ..EnvOptions::default() };
    let column = given(format!("S\nG\n{}", "H\nF\n".repeat(5_000)));
    for options in [random(24), random(100), random(333), random(500), column] {
        let lake = EnvEntry::find("FrozenLake").unwrap().factory(&options).unwrap()();
        let scenery = lake.scenery().unwrap();
        assert!((1..6_000).contains(&scenery.shapes.len()), "{}", scenery.shapes.len());
        assert_inside(&scenery.shapes, scenery.size);
    }
}

#[test]
fn a_grid_s_arrows_point_where_its_actions_go() {
    for entry in CATALOG {
        let env =
            entry.factory(&EnvOptions { slippery: false, ..EnvOptions::default() }).unwrap()();
        let Some(grid) = env.grid() else { continue };
        assert_eq!(env.spec().observations, Space::Discrete(grid.letters.len()));
        let (width, cell) = (grid.width, grid.width + 2);
        for (arrow, next) in [('←', cell - 1), ('↓', cell + width), ('→', cell + 1), ('↑', 2)]
        {
            let action = grid.arrows.iter().position(|&shown| shown == arrow).unwrap();
            env.model().unwrap().visit_moves(cell, action, &mut |way| assert_eq!(way.cell, next));
        }
    }
}
