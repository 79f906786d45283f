//! The tests of the public interface. They are one program, so that its generic code is built once.

mod automaton;
mod automaton_oracle;
mod data;
mod diagram;
mod expr;
mod infer;
mod layer;
mod logic;
mod mapping;
mod mapping_forms;
mod market;
mod monitor;
mod random_logs;
mod records;
