//! Bellows' own tasks, one each for pictures, memory and masks.

mod snake;
mod t_maze;
mod tic_tac_toe;

pub use snake::Snake;
pub use t_maze::TMaze;
pub use tic_tac_toe::TicTacToe;
