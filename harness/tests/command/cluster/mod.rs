//! On any cluster with two nodes. These tests make only what a run makes.

mod refusals;
mod runs;
