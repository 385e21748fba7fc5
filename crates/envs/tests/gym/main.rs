//! The link to Gymnasium, with the Python that `BELLOWS_PYTHON` names and the environments in
//! `probes`.
#![cfg(unix)]

mod fields;
mod hosts;
mod loading;
mod masks;
mod old_api;
mod output;
mod pictures;
mod playing;
mod processes;
mod seeding;
mod sharing;
mod spaces;
mod statistics;
mod steps;
mod vectors;
