//! A neural network with one hidden layer.

use super::columns::Columns;
use super::model::probability;

pub const HIDDEN: usize = 48;
pub type Layer = [f32; HIDDEN];

pub struct Network {
    /// For each feature, scaled to run from 0 to 1, its weight in each hidden unit.
    pub inputs: Vec<Layer>,
    pub biases: Layer,
    pub outputs: Layer,
}

impl Network {
    /// The activity of the hidden units, and the probability that follows from it.
    pub fn forward(&self, features: impl Iterator<Item = f32>) -> (Layer, f32) {
        let mut hidden = self.biases;
        for (weights, value) in self.inputs.iter().zip(features).filter(|(_, value)| *value != 0.0)
        {
            for unit in 0..HIDDEN {
                hidden[unit] += weights[unit] * value;
            }
        }
        let hidden = hidden.map(|sum| sum.max(0.0));
        (
            hidden,
            probability(hidden.iter().zip(&self.outputs).map(|(unit, weight)| unit * weight).sum()),
        )
    }

    pub fn score(&self, columns: &Columns) -> Vec<f32> {
        (0..columns.rows()).map(|row| self.forward(columns.row(row)).1).collect()
    }
}
