//! What an environment looks like, as flat coloured shapes.

/// A place in a picture: pixels from the left, and from the top.
pub type Point = [f32; 2];

/// Red, green and blue.
pub type Colour = [u8; 3];

/// The part of a picture that never moves.
#[derive(Clone, Debug, PartialEq)]
pub struct Scenery {
    /// The picture's width and height.
    pub size: Point,
    /// How long a viewer should see each step.
    pub seconds_per_step: f32,
    /// The colour behind every shape.
    pub background: Colour,
    /// Painted in order.
    pub shapes: Vec<Shape>,
}

/// An area of one colour.
#[derive(Clone, Debug, PartialEq)]
pub struct Shape {
    /// Its edge.
    pub outline: Outline,
    /// Its colour.
    pub colour: Colour,
}

/// The edge of a shape.
#[derive(Clone, Debug, PartialEq)]
pub enum Outline {
    /// Corners, in order.
    Polygon(Vec<Point>),
    /// A centre and a radius.
    Circle(Point, f32),
}

impl Shape {
    /// An upright rectangle from its top left corner.
    pub fn rectangle([x, y]: Point, [width, height]: Point, colour: Colour) -> Self {
        let corners = vec![[x, y], [x + width, y], [x + width, y + height], [x, y + height]];
        Self { outline: Outline::Polygon(corners), colour }
    }

    /// A disc.
    pub fn circle(centre: Point, radius: f32, colour: Colour) -> Self {
        Self { outline: Outline::Circle(centre, radius), colour }
    }

    /// A straight bar between two different points.
    pub fn bar(from: Point, to: Point, thickness: f32, colour: Colour) -> Self {
        let [dx, dy] = [to[0] - from[0], to[1] - from[1]];
        let reach = thickness / 2.0 / dx.hypot(dy);
        let beside = |[x, y]: Point, side: f32| [x - side * reach * dy, y + side * reach * dx];
        let corners =
            vec![beside(from, 1.0), beside(to, 1.0), beside(to, -1.0), beside(from, -1.0)];
        Self { outline: Outline::Polygon(corners), colour }
    }
}

/// An environment whose states are the cells of a grid, numbered row by row.
#[derive(Clone, Debug, PartialEq)]
pub struct Grid {
    /// The number of columns.
    pub width: usize,
    /// A letter for each cell: `S` start, `F` free, `H` hole or cliff, `G` goal.
    pub letters: Vec<u8>,
    /// For each action, the arrow that shows it: one of `←`, `↓`, `→` and `↑`.
    pub arrows: [char; 4],
}
