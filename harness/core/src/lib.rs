//! The calculating half of meshcost: values in, values out, with no cluster and no async runtime.
//!
//! Data flows one way: [`scenario`] → [`plan`] → (a target) → [`record`] → [`comparison`] →
//! [`report`].

pub mod budget;
pub mod calibration;
pub mod capacity;
pub mod compare;
pub mod comparison;
pub mod diagnosis;
pub mod estimate;
pub mod exposition;
pub mod figures;
pub mod flows;
pub mod histogram;
pub mod import;
pub mod input;
pub mod metric;
pub mod plan;
pub mod profile;
pub mod proof;
pub mod quantity;
pub mod query;
pub mod quiet;
pub mod record;
pub mod report;
pub mod scenario;
pub mod simulation;
pub mod stats;
pub mod verdict;
