//! The blocks of many pages as one table, and random draws from it.

use abg_page::content::Columns;

#[derive(Default)]
pub struct Rows {
    pub columns: Columns,
    pub labels: Vec<f32>,
    pub weights: Vec<f32>,
    /// The number of rows of each page.
    pub pages: Vec<usize>,
}

impl Rows {
    pub fn push(&mut self, columns: &Columns, labels: &[f32], weights: &[f32]) {
        self.columns.0.resize(columns.0.len(), Vec::new());
        self.columns.0.iter_mut().zip(&columns.0).for_each(|(all, more)| all.extend(more));
        self.labels.extend(labels);
        self.weights.extend(weights);
        self.pages.push(labels.len());
    }
}

/// A seeded generator (SplitMix64), so that a run can be repeated bit for bit.
#[derive(Default)]
pub struct Random(pub u64);

impl Random {
    /// Uniform in `0..1`.
    pub fn next(&mut self) -> f32 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let z = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        (z >> 40) as f32 / (1 << 24) as f32
    }

    /// About `count` rows, each as likely as it is heavy. A row may come more than once.
    pub fn draw(&mut self, weights: &[f32], count: usize) -> Vec<usize> {
        let scale = count as f32 / weights.iter().sum::<f32>();
        let (mut due, mut rows) = (self.next(), Vec::with_capacity(count));
        for (row, weight) in weights.iter().enumerate() {
            due += weight * scale;
            while due >= 1.0 {
                rows.push(row);
                due -= 1.0;
            }
        }
        rows
    }
}
