//! Training of the network: AdamW on standardised features, some of which are dropped at random.

use abg_page::content::{HIDDEN, LEVELS, Layer, Network};

use crate::rows::{Random, Rows};

const STEPS: usize = 1200;
const BATCH: usize = 128;
const RATE: f32 = 0.003;
/// Strong, since the labels are noisy and the sites are few.
const DECAY: f32 = 1.5;
const DROPOUT: f32 = 0.15;

pub fn fit(rows: &Rows) -> Network {
    let mut random = Random::default();
    let features = rows.columns.0.len();
    let standards: Vec<(f32, f32)> = rows.columns.0.iter().map(|column| standard(column)).collect();
    let mut layer = || -> Layer { std::array::from_fn(|_| (random.next() - 0.5) * 0.17) };
    let mut network = Network {
        inputs: (0..features).map(|_| layer()).collect(),
        biases: [0.0; HIDDEN],
        outputs: layer(),
    };
    let mut order: Vec<(f32, usize)> = random
        .draw(&rows.weights, STEPS * BATCH)
        .into_iter()
        .map(|row| (random.next(), row))
        .collect();
    order.sort_by(|a, b| a.0.total_cmp(&b.0));
    // For the inputs, the biases and the outputs: running means of the slope and of its square.
    let mut moments = vec![[(0.0_f32, 0.0_f32); HIDDEN]; features + 2];
    for batch in order.chunks(BATCH) {
        let mut slopes = vec![[0.0; HIDDEN]; features + 2];
        for &(_, row) in batch {
            let values = rows.columns.row(row).zip(&standards).map(|(value, (mean, spread))| {
                if random.next() < DROPOUT {
                    0.0
                } else {
                    (value - mean) / spread / (1.0 - DROPOUT)
                }
            });
            let values: Vec<f32> = values.collect();
            let (hidden, guess) = network.forward(values.iter().copied());
            let error = guess - rows.labels[row];
            let blame: Layer = std::array::from_fn(|unit| {
                if hidden[unit] > 0.0 { error * network.outputs[unit] } else { 0.0 }
            });
            for (slope, value) in slopes.iter_mut().zip(values.into_iter().chain([1.0])) {
                add_scaled(slope, &blame, value);
            }
            add_scaled(&mut slopes[features + 1], &hidden, error);
        }
        let rate = RATE * (1.0 - batch[0].0);
        let weights = network.inputs.iter_mut().chain([&mut network.biases, &mut network.outputs]);
        for ((weights, moments), slopes) in weights.zip(&mut moments).zip(&slopes) {
            for ((weight, (mean, square)), slope) in weights.iter_mut().zip(moments).zip(slopes) {
                *mean = 0.9 * *mean + 0.1 * slope;
                *square = 0.99 * *square + 0.01 * slope * slope;
                *weight -= rate * (*mean / (square.sqrt() + 1e-5) + DECAY * *weight);
            }
        }
    }
    // The finished network takes features as they are.
    for (weights, (mean, spread)) in network.inputs.iter_mut().zip(standards) {
        *weights = weights.map(|weight| weight / spread);
        add_scaled(&mut network.biases, weights, -mean);
    }
    network
}

/// The mean and the spread of a feature. The spread has a floor, so that a rare flag stays modest.
fn standard(column: &[u8]) -> (f32, f32) {
    let values = || column.iter().map(|&level| f64::from(level) / (LEVELS - 1) as f64);
    let mean = values().sum::<f64>() / column.len() as f64;
    let variance = values().map(|value| (value - mean).powi(2)).sum::<f64>() / column.len() as f64;
    (mean as f32, variance.sqrt().max(values().fold(0.1, f64::max) / 4.0) as f32)
}

fn add_scaled(sums: &mut Layer, more: &Layer, scale: f32) {
    for unit in 0..HIDDEN {
        sums[unit] += more[unit] * scale;
    }
}
