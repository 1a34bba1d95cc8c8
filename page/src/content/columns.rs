//! Features as columns of small integers, and the sums that they are made from.

use std::ops::Range;

/// Every feature is rounded to one of this many levels.
pub const LEVELS: usize = 32;

/// A column of levels for each feature, with a row for each block.
#[derive(Clone, Default)]
pub struct Columns(pub Vec<Vec<u8>>);

impl Columns {
    pub fn rows(&self) -> usize {
        self.0.first().map_or_default(Vec::len)
    }

    /// The features of one block, from 0 to 1.
    pub fn row(&self, row: usize) -> impl Iterator<Item = f32> {
        self.0.iter().map(move |column| f32::from(column[row]) * (1.0 / (LEVELS - 1) as f32))
    }

    /// Adds a feature whose values run from 0 to 1.
    pub(super) fn ratio(&mut self, rows: usize, value: impl Fn(usize) -> f32) {
        let level = |row| (value(row) * (LEVELS - 1) as f32 + 0.5).min((LEVELS - 1) as f32) as u8;
        self.0.push((0..rows).map(level).collect());
    }

    /// Adds a count, on a scale of two levels for each doubling.
    pub(super) fn count(&mut self, rows: usize, value: impl Fn(usize) -> f32) {
        // The exponent and the first bit of the mantissa are a logarithm that is good enough.
        let level = |row| {
            (((value(row).max(0.0) + 1.0).to_bits() >> 22) - 254).min(LEVELS as u32 - 1) as u8
        };
        self.0.push((0..rows).map(level).collect());
    }

    pub(super) fn flag(&mut self, rows: usize, value: impl Fn(usize) -> bool) {
        self.0.push((0..rows).map(|row| u8::from(value(row)) * (LEVELS - 1) as u8).collect());
    }
}

/// Running totals of a number per block, so that the sum over any range costs one subtraction.
pub(super) struct Totals(Vec<f64>);

impl Totals {
    pub fn of(rows: usize, value: impl Fn(usize) -> f32) -> Self {
        let mut totals = vec![0.0; rows + 1];
        for row in 0..rows {
            totals[row + 1] = totals[row] + f64::from(value(row));
        }
        Self(totals)
    }

    /// The range may reach past the last block.
    pub fn over(&self, range: &Range<usize>) -> f32 {
        let last = self.0.len() - 1;
        (self.0[range.end.min(last)] - self.0[range.start.min(last)]) as f32
    }

    pub fn all(&self) -> f32 {
        self.over(&(0..usize::MAX))
    }

    /// This sum as a share of another.
    pub fn per(&self, whole: &Self, range: &Range<usize>) -> f32 {
        self.over(range) / whole.over(range).max(f32::EPSILON)
    }
}

#[derive(Clone, Copy)]
pub(super) enum Side {
    Before,
    After,
}

impl Side {
    /// The `reach` blocks on this side of a block.
    pub fn of(self, row: usize, reach: usize) -> Range<usize> {
        match self {
            Self::Before => row.saturating_sub(reach)..row,
            Self::After => row + 1..row + 1 + reach,
        }
    }
}
