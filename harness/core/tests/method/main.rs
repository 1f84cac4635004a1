//! From a typed scenario to figures that can be trusted.

mod figures;
mod flows;
mod proof;
mod quiet;
mod scenarios;
mod search;
